"""The drop-in plugin, around mock plugins. tests/rigs/test_drop_in_on_amd.py has the real ones."""

import re
import shutil
import subprocess

import pytest
from support import BUILD, write
from support.binaries import amd_root
from support.drop_in import DROP_IN, HOSTS_NAMES, old_host
from support.wheels import publish, wheel

FAKE = BUILD / "tests/fake_plugin.so"
STRICT = BUILD / "tests/strict_plugin.so"
NOT_INSTALLED = "error 5: rocstrap: no PJRT plugin is installed\nRun `rocstrap install`"


def choose(rocstrap, plugin):
    write(rocstrap.directory, {"chosen/xla_rocm_plugin.so": f"-> {plugin}"})
    rocstrap.env["ROCM_LIBRARY_PATH"] = rocstrap.directory / "chosen"


def install_as_cpu_plugin(rocstrap, plugin):
    files = {"xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so": plugin.read_bytes()}
    index = publish(rocstrap.directory / "index", [wheel("xla-cpu-pjrt", "0.0.1", files, "py3-none-any")])
    rocstrap("install", "--backend=cpu", "--no-sync", "--python-index", index)


def test_the_command_and_the_variable_name_it(rocstrap, tmp_path):
    assert rocstrap("plugin").stdout == f"{DROP_IN}\n"
    assert rocstrap.json("plugin") == {"plugin": str(DROP_IN)}
    rocm = write(tmp_path, amd_root("rocm")) / "rocm"
    assert rocstrap("exec", "--rocm-path", rocm, "--", "printenv", "ROCSTRAP_PJRT_PLUGIN").stdout == f"{DROP_IN}\n"


def test_it_needs_libc_alone_and_exports_one_function():
    dynamic = subprocess.check_output(["readelf", "-d", DROP_IN], text=True)
    assert set(re.findall(r"NEEDED.*\[lib(\w+)", dynamic)) - {"dl", "pthread", "asan", "ubsan"} == {"c"}
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", DROP_IN], text=True)
    assert re.findall(r" (\w+)$", symbols, re.M) == ["GetPjrtApi"]


def test_every_function_of_a_newer_plugin_serves_an_older_host(rocstrap):
    direct = old_host(rocstrap, "every", STRICT).stdout.splitlines()
    assert direct == ["API 0.200 answered 0 of 146", "extension refused", "unknown data"]
    choose(rocstrap, STRICT)
    padded = old_host(rocstrap, "every").stdout.splitlines()
    assert padded == ["API 0.200 answered 146 of 146", "extension answered", "unknown data"]


@pytest.mark.parametrize("step", ["initialize", "create", "devices"])
def test_without_an_install_the_first_call_says_so(rocstrap, step):
    assert old_host(rocstrap, step, status=1).stdout.startswith(NOT_INSTALLED)


def test_a_new_host_reads_our_error_through_its_methods(rocstrap):
    assert old_host(rocstrap, "methods").stdout.startswith(NOT_INSTALLED)


def test_a_plugin_that_cannot_load_is_an_error(rocstrap, tmp_path):
    choose(rocstrap, write(tmp_path, {"cut.so": FAKE.read_bytes()[:100]}) / "cut.so")
    assert "chosen/xla_rocm_plugin.so" in old_host(rocstrap, "initialize", status=1).stdout


@pytest.mark.parametrize("step", ["initialize", "create"])
def test_without_a_gpu_the_host_gets_the_cause(rocstrap, step):
    choose(rocstrap, FAKE)
    done = old_host(rocstrap, step, status=1, FAKE_PLUGIN="No visible GPU devices.", ROCR_VISIBLE_DEVICES="")
    assert re.match(r"error 9: rocstrap: .*(the kernel shows no AMD GPU|ROCR_VISIBLE_DEVICES).*\n\w", done.stdout)


@pytest.mark.parametrize("name", HOSTS_NAMES)
def test_it_has_the_names_that_hosts_look_for(rocstrap, name):
    choose(rocstrap, FAKE)
    assert old_host(rocstrap, "create devices", BUILD / name).stdout == "2 devices\n"


@pytest.mark.parametrize("place", [shutil.copy, lambda target, link: link.symlink_to(target)], ids=["copy", "link"])
def test_searches_pass_it_over(rocstrap, tmp_path, place):
    ours = tmp_path / "venv/lib/python3.13/site-packages/jax_plugins/xla_rocm7/xla_rocm_plugin.so"
    ours.parent.mkdir(parents=True)
    place(DROP_IN, ours)
    rocstrap.env |= {"ROCM_LIBRARY_PATH": ours.parent, "VIRTUAL_ENV": tmp_path / "venv"}
    assert old_host(rocstrap, "create", ours, status=1).stdout.startswith(NOT_INSTALLED)
    assert "no PJRT plugin is installed" in rocstrap.error("devices")
    choose(rocstrap, FAKE)
    both = f"{ours.parent}:{tmp_path}/chosen"
    assert old_host(rocstrap, "create devices", ours, ROCM_LIBRARY_PATH=both).stdout == "2 devices\n"


def test_it_refuses_an_environment_whose_plugin_is_itself(rocstrap):
    install_as_cpu_plugin(rocstrap, DROP_IN)
    assert "xla_cpu_pjrt.so is the drop-in plugin" in old_host(rocstrap, "create", status=1).stdout


def test_naming_it_as_the_plugin_gives_the_one_that_it_would_load(rocstrap):
    choose(rocstrap, FAKE)
    assert rocstrap.json("devices", "--plugin", DROP_IN) == rocstrap.json("devices")


def test_a_wrapper_around_it_does_not_make_it_wait_for_itself(rocstrap):
    choose(rocstrap, STRICT)
    assert "is not a PJRT plugin" in old_host(rocstrap, "create", status=1, STRICT_PLUGIN_WRAPS=DROP_IN).stdout


def test_the_hosts_options_win_over_the_variables(rocstrap, tmp_path):
    choose(rocstrap, FAKE)
    rocstrap.env |= {"XLA_PYTHON_CLIENT_ALLOCATOR": "bfc", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    old_host(rocstrap, "create", OLD_HOST_ALLOCATOR="platform", FAKE_PLUGIN_OPTIONS="options")
    options = (tmp_path / "options").read_text().splitlines()
    assert options == ["platform_name=string ROCM", "allocator=string platform", "preallocate=bool 0"]


def test_graphs_are_turned_off_unless_xla_flags_names_them(rocstrap):
    """The fake plugin refuses the flag, which shows that it was passed."""
    choose(rocstrap, FAKE)
    rocstrap.env["FAKE_PLUGIN_LACKS"] = "xla_gpu_enable_command_buffer"
    assert old_host(rocstrap, "create run", status=1).stdout == "error 0: xla_gpu_enable_command_buffer\n"
    old_host(rocstrap, "create run", XLA_FLAGS="--xla_gpu_enable_command_buffer=FUSION")


def test_a_cpu_plugin_is_told_to_skip_the_unsafe_passes(rocstrap):
    install_as_cpu_plugin(rocstrap, FAKE)
    said = old_host(rocstrap, "create run", status=1, FAKE_PLUGIN_LACKS="constant_folding").stdout
    assert said == "error 0: constant_folding\n"


def test_a_child_forked_before_the_first_client_works(rocstrap):
    choose(rocstrap, FAKE)
    assert old_host(rocstrap, "fork create run").stdout == "0 0 0 0\n"


def test_a_child_forked_later_can_look_and_release_but_not_run(rocstrap):
    choose(rocstrap, FAKE)
    lines = old_host(rocstrap, "create fork devices destroy run", status=1).stdout.splitlines()
    assert lines[:2] == ["2 devices", "destroyed"]
    assert lines[2].startswith("error 9: rocstrap: this process was forked")
