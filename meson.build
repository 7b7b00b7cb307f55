project(
  'rocstrap',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.59',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-fvisibility=hidden', '-Wshadow', '-Wformat-security', language: 'c')

prefix = get_option('prefix')
libexec_dir = prefix / get_option('libexecdir') / 'rocstrap'

# Relative paths between the installed parts keep the tree relocatable.
relative = {}
foreach name, pair : {
  'LIBEXEC_FROM_BINDIR': [prefix / get_option('bindir'), libexec_dir],
  'LIBEXEC_FROM_LIBDIR': [prefix / get_option('libdir'), libexec_dir],
  'BINDIR_FROM_LIBEXEC': [libexec_dir, prefix / get_option('bindir')],
}
  relative += {name: run_command('realpath', '-ms', '--relative-to', pair, check: true).stdout().strip()}
endforeach

# The names under which go-xla, zml and Reactant look for a plugin.
dropin_names = ['pjrt_c_api_rocm_plugin.so', 'libpjrt_rocm.so', 'xla_rocm_plugin.so']

build = configuration_data()
build.set_quoted('DROP_IN_NAMES', ' '.join(dropin_names))
build.set_quoted('ROCSTRAP_VERSION', meson.project_version())
build.set_quoted('HOST_CPU', host_machine.cpu())
build.set_quoted('MULTIARCH', host_machine.cpu() + '-linux-gnu')
build.set_quoted('LIBEXEC_DIR', libexec_dir)
foreach name, path : relative
  build.set_quoted(name, path)
endforeach
configure_file(output: 'build.h', configuration: build)

public_includes = include_directories('include')
includes = include_directories('.', 'include', 'src')

# Before glibc 2.34 these two are libraries of their own.
libc = [dependency('threads'), cc.find_library('dl', required: false)]
libm = cc.find_library('m')
jansson = dependency('jansson', version: '>=2.11')
helper_libraries = [jansson]
foreach name, version : {
  'libcurl': '>=7.66',
  'libisal': '>=2.26',
  'libarchive': '>=3.3',
  'libcrypto': '>=1.1',
  'libxml-2.0': '>=2.9',
}
  helper_libraries += dependency(name, version: version, include_type: 'system')
endforeach

subdir('src')

headers_with_remedies = files('src/base/finding.h', 'src/pjrt/known_messages.h', 'src/rocm/stand_in.h')
own_words = custom_target(
  'own_words.c',
  input: [library_sources, helper_sources, cli_sources, headers_with_remedies],
  output: 'own_words.c',
  command: [find_program('tools/list-words'), '@OUTPUT@', '@INPUT@'],
)
library_texts = custom_target(
  'library_texts.c',
  input: library_resources,
  output: 'library_texts.c',
  command: [find_program('tools/embed'), '@OUTPUT@', '@INPUT@'],
)
core = static_library('core', library_sources, library_texts, include_directories: includes, dependencies: libc, pic: true)
embedded = custom_target(
  'resources.c',
  input: resources,
  output: 'resources.c',
  command: [find_program('tools/embed'), '@OUTPUT@', '@INPUT@'],
)
helper_core = static_library(
  'helper-core',
  helper_sources,
  embedded,
  include_directories: includes,
  dependencies: helper_libraries,
)
cli_core = static_library('cli-core', cli_sources, own_words, include_directories: includes, dependencies: jansson)

version_script = meson.current_source_dir() / 'src' / 'librocstrap.sym'
librocstrap = shared_library(
  'rocstrap',
  link_whole: core,
  dependencies: libc,
  link_args: '-Wl,--version-script,' + version_script,
  link_depends: version_script,
  version: meson.project_version(),
  soversion: 0,
  install: true,
)

# One object with only the public names global, so that our internal ones cannot clash with a program's.
custom_target(
  'librocstrap.a',
  input: core,
  output: 'librocstrap.a',
  command: [find_program('tools/make-static-library'), '@INPUT@', '@OUTPUT@', cc.cmd_array()],
  install: true,
  install_dir: get_option('libdir'),
)
install_headers('include/rocstrap.h')
import('pkgconfig').generate(
  name: 'rocstrap',
  description: 'From the amdgpu driver to a working XLA client',
  libraries: ['-L${libdir}', '-lrocstrap'],
  libraries_private: ['-pthread', '-ldl'],
)

rocstrap = executable(
  'rocstrap',
  main_source,
  include_directories: includes,
  link_with: [cli_core, core],
  dependencies: [libc, jansson],
  install: true,
)
helper = executable(
  'rocstrap-helper',
  main_source,
  helper_cli_sources,
  c_args: '-DIN_HELPER',
  include_directories: includes,
  link_with: [cli_core, helper_core, core],
  dependencies: [libc, libm, helper_libraries],
  install: true,
  install_dir: libexec_dir,
)

inert = shared_module('rocstrap-inert', 'src/inert/inert.c', install: true, install_dir: libexec_dir)

# A host may close it, but the table that it gave out must stay valid. The soname tells it from AMD's plugin.
dropin_script = meson.current_source_dir() / 'src' / 'dropin' / 'dropin.sym'
dropin = shared_module(
  'rocstrap-pjrt',
  dropin_sources,
  include_directories: includes,
  link_with: core,
  dependencies: libc,
  link_args: ['-Wl,--version-script,' + dropin_script, '-Wl,-z,nodelete', '-Wl,-soname,librocstrap-pjrt.so'],
  link_depends: dropin_script,
  install: true,
  install_dir: libexec_dir,
)
# Copies, since a wheel cannot hold a link.
foreach name : dropin_names
  custom_target(
    name,
    input: dropin,
    output: name,
    command: ['cp', '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: libexec_dir,
  )
endforeach

# Python cannot load a library that needs a sanitizer's runtime, so a sanitized build has a plain core for this one.
plain_core = core
if get_option('b_sanitize') != 'none'
  plain_core = static_library(
    'plain-core',
    library_sources,
    library_texts,
    include_directories: includes,
    dependencies: libc,
    pic: true,
    override_options: 'b_sanitize=none',
  )
endif
# Each Python environment gets a copy, so it goes without debugging information.
jax_library = shared_library(
  'rocstrap-jax',
  'src/jax/start.c',
  include_directories: includes,
  link_with: plain_core,
  dependencies: libc,
  link_args: ['-Wl,--exclude-libs,ALL', '-Wl,--strip-debug'],
  override_options: 'b_sanitize=none',
  install: true,
  install_dir: libexec_dir,
)

if meson.can_run_host_binaries()
  subdir('share')
endif

subdir('examples')
if get_option('tests').allowed()
  subdir('tests')
  subdir('bench')
endif
