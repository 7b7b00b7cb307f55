# The helper knows every command, so it writes the man pages and the completions.
custom_target(
  'man1',
  output: 'man1',
  command: [helper, 'manual', '@OUTPUT@'],
  install: true,
  install_dir: get_option('mandir'),
)
foreach shell, place : {
  'bash': ['rocstrap', 'bash-completion/completions'],
  'zsh': ['_rocstrap', 'zsh/site-functions'],
  'fish': ['rocstrap.fish', 'fish/vendor_completions.d'],
}
  custom_target(
    shell + '-completions',
    output: place[0],
    command: [helper, 'completions', shell],
    capture: true,
    install: true,
    install_dir: get_option('datadir') / place[1],
  )
endforeach
