cmocka = dependency('cmocka', required: get_option('tests'))
test_includes = [includes, include_directories('.')]
internals = [cli_core, helper_core, core]

fake_plugin = shared_module('fake_plugin', 'mocks/fake_plugin.c', include_directories: includes, name_prefix: '')
executable('peek', 'tools/peek.c', include_directories: includes, link_with: internals, dependencies: helper_libraries)

if cmocka.found()
  foreach name : ['parsers']
    test(
      name,
      executable(
        name + '_test',
        'unit' / name + '_test.c',
        include_directories: test_includes,
        link_with: internals,
        dependencies: [cmocka, helper_libraries, libm],
      ),
    )
  endforeach
  executable(
    'client_test',
    'unit/client_test.c',
    include_directories: test_includes,
    link_with: librocstrap,
    dependencies: cmocka,
  )
endif
