cmocka = dependency('cmocka', required: get_option('tests'))
internal = declare_dependency(
  include_directories: [includes, include_directories('.')],
  link_with: [cli_core, helper_core, core],
  dependencies: [libc, libm, helper_libraries],
)

fake_plugin = shared_module('fake_plugin', 'mocks/fake_plugin.c', include_directories: includes, name_prefix: '')
shared_module('strict_plugin', 'mocks/strict_plugin.c', include_directories: includes, name_prefix: '')
executable('old_host', 'programs/old_host.c', include_directories: includes, dependencies: libc)
executable('group_rank', 'programs/group_rank.c', include_directories: includes, link_with: core, dependencies: libc)
executable('rank', 'tools/rank.c', dependencies: internal)
executable('peek', 'tools/peek.c', dependencies: internal)

fuzz_sources = files('fuzz/harness.c')
foreach subject : ['base', 'gpu', 'group', 'store', 'program', 'archive', 'index', 'runner']
  fuzz_sources += files('fuzz/' + subject + '_targets.c')
endforeach
test(
  'corpus',
  executable('replay', 'fuzz/replay.c', fuzz_sources, dependencies: internal),
  args: meson.current_source_dir() / 'fuzz/corpus',
)
if get_option('fuzz')
  executable('fuzzer', 'fuzz/libfuzzer.c', fuzz_sources, dependencies: internal, link_args: '-fsanitize=fuzzer')
endif

executable(
  'allocation_test',
  'unit/allocation_test.c',
  'unit/tour.c',
  include_directories: [includes, include_directories('.')],
  link_with: core,
  dependencies: libc,
  link_args: '-Wl,--wrap=calloc,--wrap=malloc,--wrap=strdup,--wrap=vasprintf,--wrap=free',
)

if cmocka.found()
  foreach subject : ['base', 'options', 'gpu', 'archive', 'program', 'arrays', 'sharding', 'group', 'group_apart', 'launcher', 'index', 'julia']
    name = subject + '_test'
    test(subject, executable(name, 'unit' / name + '.c', dependencies: [internal, cmocka]))
  endforeach
  test(
    'export',
    executable('export_test', 'unit/export_test.c', dependencies: [internal, cmocka]),
    args: files('fuzz/corpus/jax-export/names'),
  )
  # These need a plugin or a machine, which tests/e2e supplies.
  executable(
    'shards_test',
    'unit/any_client.c',
    'unit/shards_test.c',
    include_directories: [includes, include_directories('.')],
    link_with: librocstrap,
    dependencies: [cmocka, libc],
  )
  executable(
    'client_test',
    'unit/any_client.c',
    'unit/client_test.c',
    'unit/dlpack_test.c',
    'unit/donation_test.c',
    'unit/files_test.c',
    'unit/transfer_test.c',
    include_directories: [includes, include_directories('.')],
    link_with: librocstrap,
    dependencies: [cmocka, libc],
  )
endif
