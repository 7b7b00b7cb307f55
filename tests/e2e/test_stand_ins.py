"""A ROCm without AMD's profiler and monitor still loads the plugin, and `install --plugin-only` chooses well for it."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import write
from support.binaries import amd_root, libraries, library
from support.drop_in import old_host
from support.wheels import plugin, publish, wheel

HIP = "libamdhip64.so.7"
TRACER = "libroctracer64.so.4"
OPEN_AS_ANY_HOST = "import ctypes, sys; ctypes.CDLL(sys.argv[1])"
# As it loads, it calls one function of each kind. The first import has a version, as those of AMD's plugins have.
PROFILED = """
#include <stdio.h>
int roctracer_in_V1(void), amdsmi_init(int), amdsmi_status_code_to_string(int, const char **);
const char *roctracer_error_string(void);
void *roctracer_default_pool_expl(void);
__attribute__((constructor)) static void start(void) {
    const char *text = "unset";
    amdsmi_status_code_to_string(1, &text);
    fprintf(stderr, "calls: %d %d %p %.16s, %.16s\\n", roctracer_in_V1(), amdsmi_init(0), roctracer_default_pool_expl(),
            roctracer_error_string(), text);
}
"""
ANSWERS = "calls: 100 100 (nil) profiling is off, profiling is off\n"


@pytest.fixture(scope="module")
def profiled_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profiled")
    files = {
        "plugin.c": PROFILED,
        "tracer.c": "int roctracer_in_V1(void) { return 0; }",
        "map": "V1 { roctracer_in_V1; };",
        HIP: library(HIP),
        "libamd_smi.so.26": library("libamd_smi.so.26"),
    }
    write(folder, files)
    tracer = "libroctracer64.so.4"
    for words in (
        ["tracer.c", "-o", tracer, f"-Wl,-soname,{tracer},--version-script,map"],
        ["plugin.c", "-o", "plugin.so", "-Wl,--no-as-needed,-z,now", tracer, "libamd_smi.so.26", HIP],
    ):
        subprocess.run(["cc", "-shared", "-fPIC", *words], cwd=folder, check=True)
    files = {"jax_plugins/xla_rocm7/xla_rocm_plugin.so": (folder / "plugin.so").read_bytes()}
    return wheel("jax-rocm7-pjrt", "0.11.2", files, "py3-none-manylinux_2_27_x86_64", "A plugin (ROCm:7.2.0)")


@pytest.fixture
def install(rocstrap, tmp_path):
    """Installs a plugin for a ROCm 7.2 that is not AMD's build, and has only HIP."""
    write(tmp_path, libraries("lean/lib", "libamdhip64.so.7.2.70200"))

    def run(*wheels, words=(), method=rocstrap):
        index = publish(tmp_path / "index", wheels)
        return method("install", "--plugin-only", "--rocm-path=lean", "--no-sync", "--index-url", index, *words)

    return run


def for_7_2(jax, *needs, summary=None):
    return plugin(jax, "7.2.0", suffix=False, needs=(HIP, *needs), summary=summary)


def stored_plugins(rocstrap):
    return sorted(path.name for path in rocstrap.home.glob("wheels/*/files/*.dist-info"))


def test_install_and_doctor_say_that_profiling_is_off(rocstrap, install, profiled_wheel):
    assert "profiling is off" in install(profiled_wheel).stderr
    found = rocstrap.findings("--no-probe")
    assert "lacks libroctracer64.so.4, libamd_smi.so.26" in found["profiling-off"]
    assert "library-missing" not in found


def test_the_library_loads_the_plugin_over_stand_ins(rocstrap, install, profiled_wheel):
    install(profiled_wheel)
    said = rocstrap("devices", "--verbose", status=1).stderr
    assert ANSWERS in said
    assert "no GetPjrtApi" in said


def test_the_drop_in_does(rocstrap, install, profiled_wheel):
    install(profiled_wheel)
    assert ANSWERS in old_host(rocstrap, "create", status=None).stderr


def test_the_hook_does_and_says_so(rocstrap, install, profiled_wheel, tmp_path):
    install(profiled_wheel)
    write(tmp_path, {"jaxlib/__init__.py": "", "jaxlib-0.11.2.dist-info/METADATA": ""})
    said = rocstrap("exec", "--", "env", "-u", "LD_LIBRARY_PATH", sys.executable, "-c", "import jaxlib").stderr
    assert ANSWERS in said
    assert "rocstrap: profiling is off" in said


def test_under_exec_a_host_can_open_the_plugin_itself(rocstrap, install, profiled_wheel):
    path = install(profiled_wheel, method=rocstrap.json)["plugin"]
    assert rocstrap("exec", "--", sys.executable, "-c", OPEN_AS_ANY_HOST, path).stderr == ANSWERS
    report = rocstrap("exec", "--", rocstrap.program, "doctor", "--json", "--no-probe", status=None).stdout
    assert "profiling-off" in report
    assert "library-mixed" not in report


def test_a_real_profiler_is_used_where_there_is_one(rocstrap, install, tmp_path):
    write(tmp_path, libraries("lean/lib", "libroctracer64.so.4"))
    assert "profiling" not in install(for_7_2("0.9.1", "libroctracer64.so.4")).stderr
    assert "profiling-off" not in rocstrap.findings("--no-probe")


def real_tracer(folder, *needs):
    """One that answers 7 where a stand-in answers 100."""
    source = 'int roctracer_in_V1(void) { return 7; } char *roctracer_error_string(void) { return "real"; }'
    source += "void *roctracer_default_pool_expl(void) { return 0; }"
    write(folder, {"map": "V1 { roctracer_*; };", **{f"elsewhere/{name}": library(name) for name in needs}})
    flags = [f"-Wl,-soname,{TRACER},--version-script,map,--no-as-needed", *(f"elsewhere/{name}" for name in needs)]
    words = ["cc", "-shared", "-fPIC", "-o", TRACER, *flags, "-xc", "-"]
    subprocess.run(words, input=source, text=True, cwd=folder, check=True)
    return folder


def test_a_profiler_that_the_user_built_is_not_hidden(rocstrap, install, profiled_wheel, tmp_path):
    path = install(profiled_wheel, method=rocstrap.json)["plugin"]
    earlier_view = rocstrap.json("env")["set"]["LD_LIBRARY_PATH"]
    rocstrap.env["LD_LIBRARY_PATH"] = f"{earlier_view}:{real_tracer(tmp_path / 'mine')}"
    assert "calls: 7 100" in rocstrap("devices", "--verbose", status=1).stderr
    assert "calls: 7 100" in rocstrap("exec", "--", sys.executable, "-c", OPEN_AS_ANY_HOST, path).stderr
    found = rocstrap.findings("--no-probe", LD_LIBRARY_PATH=tmp_path / "mine")
    assert "lacks libamd_smi.so.26, so" in found["profiling-off"]
    assert "library-mixed" not in found


@pytest.mark.parametrize("why", ["it is another ROCm's", "it cannot load"])
def test_a_profiler_that_cannot_serve_this_rocm_is_passed_over(rocstrap, install, profiled_wheel, tmp_path, why):
    path = install(profiled_wheel, method=rocstrap.json)["plugin"]
    if why == "it cannot load":
        folder = real_tracer(tmp_path / "other", "libhsa-runtime64.so.9")
    else:
        folder = write(real_tracer(tmp_path / "other"), {"libamdhip64.so.6": library("libamdhip64.so.6")})
    rocstrap.env["LD_LIBRARY_PATH"] = folder
    assert ANSWERS in rocstrap("devices", "--verbose", status=1).stderr
    assert ANSWERS in rocstrap("exec", "--", sys.executable, "-c", OPEN_AS_ANY_HOST, path).stderr


def test_gc_frees_the_stand_ins_with_their_view_and_no_sooner(rocstrap, install, profiled_wheel, tmp_path):
    path = install(profiled_wheel, method=rocstrap.json)["plugin"]
    saved = rocstrap("env").stdout
    rocstrap("gc")
    script = f'{saved}\nexec "$@"'
    words = ["sh", "-c", script, "sh", sys.executable, "-c", OPEN_AS_ANY_HOST, path]
    assert subprocess.run(words, env=rocstrap.env, text=True, capture_output=True).stderr == ANSWERS
    shutil.rmtree(tmp_path / "lean")
    assert rocstrap.json("gc")["views"] == 1
    assert list((rocstrap.home / "views").iterdir()) == []


@pytest.mark.parametrize("name", ["librccl.so.1", "libMIOpen.so.1", "librocm_sysdeps_drm.so.2"])
def test_a_library_that_computes_gets_no_stand_in(rocstrap, install, name):
    message = install(for_7_2("0.9.1", "libroctracer64.so.4", name), method=rocstrap.error)
    assert f"{name} is missing" in message
    assert "libroctracer64" not in message
    assert stored_plugins(rocstrap) == []


def test_rocms_own_libraries_get_none(rocstrap, install, tmp_path):
    write(tmp_path, {"lean/lib/librccl.so.1": library("librccl.so.1", ("librocm_smi64.so.7",))})
    message = install(for_7_2("0.9.1", "librccl.so.1"), method=rocstrap.error)
    assert "librocm_smi64.so.7 is missing; librccl.so.1 needs it" in message


def test_amds_own_build_gets_none(rocstrap, install, tmp_path):
    write(tmp_path, {"lean/.info/version": "7.2.0-43\n"})
    assert "libamd_smi.so.26 is missing" in install(for_7_2("0.9.1", "libamd_smi.so.26"), method=rocstrap.error)


def test_plugins_that_are_known_to_fit_come_first(rocstrap, install):
    unknown = [for_7_2(f"0.10.{patch}", "libMIOpen.so.1", summary="A plugin") for patch in range(5)]
    assert "trying" not in install(*unknown, for_7_2("0.9.1")).stderr
    assert stored_plugins(rocstrap) == ["jax_rocm7_pjrt-0.9.1.dist-info"]


def test_the_others_come_next_and_no_reject_stays(rocstrap, install):
    done = install(for_7_2("0.9.1", "libMIOpen.so.1"), for_7_2("0.8.0", summary="A plugin"))
    assert "trying jax_rocm7_pjrt-0.8.0" in done.stderr
    assert stored_plugins(rocstrap) == ["jax_rocm7_pjrt-0.8.0.dist-info"]


def test_a_reject_that_another_environment_uses_stays(rocstrap, install, tmp_path):
    index = publish(tmp_path / "index", [for_7_2("0.9.1", "librocblas.so.5")])
    write(tmp_path, amd_root("full"))
    rocstrap("install", "--plugin-only", "--rocm-path=full", "--no-sync", "--index-url", index)
    assert "librocblas.so.5 is missing" in install(method=rocstrap.error)
    assert stored_plugins(rocstrap) == ["jax_rocm7_pjrt-0.9.1.dist-info"]
    rocstrap("verify")


def test_rccl_keeps_the_real_monitor_when_the_plugin_wants_another_version(rocstrap, install, tmp_path):
    """As with Debian's ROCm 7.2 and the plugin of JAX 0.10.2."""
    real, wanted = "librocm_smi64.so.7", "librocm_smi64.so.1"
    rccl = "int rsmi_init(void); int ask_through_rccl(void) { return rsmi_init(); }"
    source = """#include <stdio.h>
        int rsmi_init(void), ask_through_rccl(void);
        __attribute__((constructor)) static void start(void) {
            fprintf(stderr, "calls: %d %d\\n", rsmi_init(), ask_through_rccl());
        }"""
    write(tmp_path / "lean/lib", {real: library(real, source="int rsmi_init(void) { return 7; }")})
    write(tmp_path / "lean/lib", {"librccl.so.1": library("librccl.so.1", (real,), source=rccl)})
    files = {"jax_plugins/xla_rocm7/xla_rocm_plugin.so": library(needs=(wanted, "librccl.so.1", HIP), source=source)}
    install(wheel("jax-rocm7-pjrt", "0.10.2", files, "py3-none-manylinux_2_27_x86_64"))
    assert "calls: 100 7\n" in rocstrap("devices", "--verbose", status=1).stderr
    assert "calls: 100 7\n" in old_host(rocstrap, "create", status=None).stderr
    assert not Path(rocstrap.json("env")["set"]["ROCM_PATH"], "lib", wanted).exists()
