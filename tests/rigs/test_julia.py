"""Real Julia: its own Pkg on our artifacts, and the binding."""

import json
import os
import signal
import subprocess
import threading
import time

import jax
import machines
import mlp
import numpy as np
import pytest
from support import BUILD, CACHE, ROOT, write
from support.hosts import LIBRARY, LOOP, TWICE, build_library, gated_plugin, header_signatures
from support.machines import complete, machine
from support.mocks import CONDA_ROCM
from support.simulated import sysroot, variables
from support.wheels import publish, release, wheel


def test_pkg_picks_downloads_and_accepts_the_artifact(rocstrap, julia, server, tmp_path):
    shapes = {
        "gfx90a": machines.two_hives,
        "gfx942": machines.four_apus,
        "gfx1100": lambda root: machine(root, "gfx1100"),
    }
    publish(server.root, release("10.1.0a20260811", targets=shapes, extra={"_rocm_sdk_core/big": bytes(5 << 20)}))
    rocstrap(
        "export",
        "julia",
        "--gfx",
        *shapes,
        "--out",
        server.root / "out",
        "--base-url",
        server.url + "out",
        "--index-url",
        server.url,
    )

    def downloads():
        return [name.rsplit("-", 1)[1] for name, _, _ in server.requests if name.endswith(".tar.gz")]

    develop = "import Pkg; Pkg.develop(path=ARGS[1]); Pkg.instantiate(); using ROCmXLA;"
    show = "println(ROCmXLA.host_target(), ' ', ROCmXLA.is_available(), ' ', pkgversion(ROCmXLA))"
    assert julia(develop + show, server.root / "out/ROCmXLA") == ["none", "false", "10.1.20260811"] and not downloads()
    use = """using ROCmXLA: artifact_dir, library_path, bitcode_dir, plugin_path; import Libdl
        @assert isfile(library_path("amdhip64")) && isfile(joinpath(bitcode_dir(), "ocml.bc")) && isfile(plugin_path())
        println(readdir(joinpath(artifact_dir(), ".kpack"))...)"""
    for target, shape in shapes.items():
        root = shape(tmp_path / target)
        # The first comes through Pkg's hook; the others on first use.
        if target == "gfx90a":
            julia("import Pkg; Pkg.instantiate()", root=root)
            assert downloads() == ["gfx90a.tar.gz"]
        assert julia(use, root=root) == [f"blas_lib_{target}.kpack"]
    assert downloads() == [f"{target}.tar.gz" for target in shapes]
    write(tmp_path, {"project/LocalPreferences.toml": '[ROCmXLA]\ngfx = "GFX942"\n'})
    assert julia(use) == ["blas_lib_gfx942.kpack"]


def test_a_real_hsa_runtime_lists_the_mocks_gpus(rocstrap, julia, server, kfdmock, root):
    listing = subprocess.run(
        [BUILD / "tests/peek", "closure", CONDA_ROCM / "lib/libhsa-runtime64.so.1"], text=True, capture_output=True
    )
    names = [line.split()[0] for line in listing.stdout.splitlines() if str(CONDA_ROCM) in line]
    files = {
        f"_rocm_sdk_core/lib/{n}": (CONDA_ROCM / "lib" / n).read_bytes()
        for n in [*names, "libhsa-runtime64.so.1", "libhiprtc.so.6"]
    }
    publish(server.root, [wheel("rocm-sdk-core", "7.9.0", files)])
    rocstrap(
        "export",
        "julia",
        "--components=hsa",
        "--gfx=gfx942",
        "--out",
        server.root / "out",
        "--base-url",
        server.url + "out",
        "--index-url",
        server.url,
    )
    script = """import Pkg, Libdl; Pkg.develop(path=ARGS[1]); using ROCmXLA
        const hsa = ROCmXLA.library_path("hsa-runtime64")
        @assert !any(contains("hiprtc"), readdir(ROCmXLA.library_dir()))
        function show_agent(agent::UInt64, ::Ptr{Cvoid})::Cint
            name = zeros(UInt8, 64)
            ccall((:hsa_agent_get_info, hsa), Cint, (UInt64, Cint, Ptr{UInt8}), agent, 0, name)
            println(String(name[1:findfirst(iszero, name)-1]))
            return 0
        end
        Libdl.dlopen(hsa, Libdl.RTLD_LAZY) # Julia's default, RTLD_DEEPBIND, would go around the mock.
        @assert ccall((:hsa_init, hsa), Cint, ()) == 0
        ccall((:hsa_iterate_agents, hsa), Cint, (Ptr{Cvoid}, Ptr{Cvoid}),
            @cfunction(show_agent, Cint, (UInt64, Ptr{Cvoid})), C_NULL)"""
    printed = julia(
        script,
        server.root / "out/ROCmXLA",
        root=complete(machines.four_apus(root)),
        LD_PRELOAD=str(kfdmock / "kfdmock.so"),
    )
    assert printed.count("gfx942") == 4


def test_the_binding(julia, server, cpu_plugin, root):
    publish(server.root, release("10.1.0"))
    script = """using Rocstrap, Test, Random
        plugin, program, root, url = ARGS
        @test has_rocm(sysroot=root) && !has_rocm(sysroot=root * "/dev")
        @test [(gpu.gfx, gpu.hip_index, gpu.integrated, gpu.name) for gpu in Rocstrap.gpus(sysroot=root)] ==
            [("gfx942", 0, false, nothing)]
        @test any(found -> found.id == "plugin-missing" && found.severity == :error, Rocstrap.doctor(sysroot=root))
        @test_throws "lacks rocm-sdk-device-gfx950" Rocstrap.install(gfx=["gfx950"], index_url=url)
        @test length(Rocstrap.install(sysroot=root, index_url=url, no_sync=true)) == 12
        @test Rocstrap.plugin_path(; plugin) == plugin
        row_major(at, dims) = foldl((n, k) -> n * dims[k] + at[k] - 1, 1:length(dims); init=0)
        input(index, dims...) =
            [Float32(((row_major(at, dims) * 7 + index * 3) % 23 - 11) / 32) for at in CartesianIndices(dims)]
        shapes = [(32, 64), (64,), (64, 8), (8,), (16, 32), (16, 8)]
        inputs = [input(index - 1, dims...) for (index, dims) in enumerate(shapes)]
        for seed in 1:6
            client = Rocstrap.Client(; plugin, options=(; cpu_device_count=2))
            executable = Rocstrap.compile(client, read(program, String))
            @test length(Rocstrap.devices(client)) == 2
            @test_throws RocstrapError executable(inputs[2:end]...)
            loss, gradient, others... = Rocstrap.execute(executable, inputs...)
            expected = executable(inputs...)
            foreach(object -> finalize(object.handle), shuffle(Xoshiro(seed), [client, executable, others...]))
            GC.gc()
            @test Array(gradient) == expected[2]
            seed == 1 && println(Array(loss)[], " ", join(permutedims(Array(gradient)), " "))
        end"""
    arguments = cpu_plugin, ROOT / "examples/mlp.mlir", machine(root, "gfx942"), server.url
    printed = julia(script, *arguments, project=ROOT / "bindings/julia", ROCSTRAP_LIBRARY=str(BUILD / "librocstrap.so"))
    loss, gradient, *_ = jax.tree.leaves(mlp.loss_and_gradients(*mlp.inputs()))
    np.testing.assert_allclose(np.array(printed, float), [loss, *np.ravel(gradient)], atol=1e-6)


def test_ctrl_c_stops_an_install(julia, server, tmp_path):
    def interrupt_the_first_request():
        while not server.requests:
            time.sleep(0.1)
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGINT)

    server.latency = 30
    threading.Thread(target=interrupt_the_first_request, daemon=True).start()
    script = """include(ARGS[1]); Base.exit_on_sigint(false); write("pid", string(getpid()))
        try Rocstrap.install(gfx=("gfx942", "gfx90a"), index_url=ARGS[2]) catch error println(typeof(error)) end"""
    printed = julia(
        script, ROOT / "bindings/julia/src/Rocstrap.jl", server.url, ROCSTRAP_LIBRARY=BUILD / "librocstrap.so"
    )
    assert printed == ["InterruptException"] and len(server.requests) == 1


@pytest.fixture
def binding(julia):
    def run(script, *arguments):
        script = "using Rocstrap, Test\n" + script
        return julia(script, *arguments, project=ROOT / "bindings/julia", ROCSTRAP_LIBRARY=LIBRARY)

    return run


def test_the_signatures_are_the_headers(binding):
    script = """kinds = Dict(Cstring => "text", Cint => "int", Int64 => "int64_t", Csize_t => "size_t",
                     Cdouble => "double", Cvoid => "void", Ptr{Cvoid} => "pointer", Ptr{Cstring} => "pointer")
        for (name, result, parameters) in Rocstrap.SIGNATURES
            println(join([name; [kinds[type] for type in [result; parameters]]], ','))
        end"""
    ours = {name: kinds for name, *kinds in (line.split(",") for line in binding(script))}
    header = header_signatures()
    assert "task_compile" in ours
    assert ours == {name: header[name] for name in ours}


def test_gpus_gives_what_the_command_does(binding, rocstrap, root):
    script = """for (name, value) in pairs(only(Rocstrap.gpus(sysroot=ARGS[1])))
            println(name, '=', value === nothing ? "null" : repr(value))
        end"""
    fields = dict(line.split("=") for line in binding(script, machine(root, "gfx942")))
    (expected,) = rocstrap.json("gpus", "--sysroot", root)["gpus"]
    assert {name: json.loads(value) for name, value in fields.items()} == expected


def test_no_copy_reaches_freed_memory(binding, cpu_plugin):
    script = """using Serialization
        function objects()
            client = Rocstrap.Client(plugin=ARGS[1])
            return client, Rocstrap.compile(client, ARGS[2]), Rocstrap.Buffer(client, Float32[0, 1, 2, 3])
        end
        function check_that_all_are_refused(client, program, buffer)
            @test_throws "Create it again" Rocstrap.devices(client)
            @test_throws "Create it again" Rocstrap.compile(client, ARGS[2])
            @test_throws "Create it again" program(ones(Float32, 4))
            @test_throws "Create it again" Array(buffer)
            @test_throws "Create it again" objects()[2](buffer)
        end

        client, program, buffer = deepcopy(objects())
        GC.gc()
        GC.gc()
        others = [Rocstrap.Buffer(client, fill(7f0, 4)) for _ in 1:200]
        @test only(program(buffer)) == [0, 2, 4, 6]

        stream = IOBuffer()
        serialize(stream, (client, program, buffer))
        check_that_all_are_refused(deserialize(seekstart(stream))...)

        copies = deepcopy((client, program, buffer))
        foreach(object -> finalize(object.handle), (client, program, buffer))
        check_that_all_are_refused(copies...)"""
    binding(script, cpu_plugin, TWICE)


def test_interrupted_work_keeps_its_objects_until_it_is_done(binding, tmp_path):
    script = """Base.exit_on_sigint(false)
        const gate, source = ARGS
        destroyed() = ccall((:clients_destroyed, gate), Cint, ())
        other = Rocstrap.Client(plugin=gate)
        calls = [(client, program, buffer) -> Rocstrap.compile(client, source),
                 (client, program, buffer) -> Rocstrap.execute(program, buffer),
                 (client, program, buffer) -> Array(buffer)]
        for (earlier, call) in zip(0:2, calls)
            client = Rocstrap.Client(plugin=gate)
            objects = client, Rocstrap.compile(client, source), Rocstrap.Buffer(client, ones(Float32, 4))
            ccall((:interrupt_and_hold_next_call, gate), Cvoid, ())
            try
                call(objects...)
            catch error
                println(typeof(error))
            end
            foreach(object -> finalize(object.handle), objects)
            @test destroyed() == earlier

            ccall((:let_go, gate), Cvoid, ())
            while destroyed() == earlier
                Array(Rocstrap.Buffer(other, 1.0))
            end
            # Julia takes several Ctrl-C in quick succession for an order to stop at any cost.
            sleep(1.1)
        end"""
    assert binding(script, gated_plugin(tmp_path), TWICE) == ["InterruptException"] * 3


def test_ctrl_c_ends_the_wait_for_an_endless_program_and_julia_goes_on(binding, cpu_plugin):
    script = """Base.exit_on_sigint(false)
        program = Rocstrap.compile(Rocstrap.Client(plugin=ARGS[1]), ARGS[2])
        program(0f0, 1)
        try
            run(`sh -c "sleep 1; kill -INT $(getpid())"`, wait=false)
            program(0f0, -1)
        catch error
            println(typeof(error))
        end
        println(only(program(0f0, 1))[])"""
    assert binding(script, cpu_plugin, LOOP) == ["InterruptException", "1.0"]


EXPORT_LAYER = """
import jax, jax.numpy as jnp
def layer(weights, unused, x):
    (only,) = weights["layers"]
    return {"y": x @ only["w"] + only["b"]}
weights = {"layers": [{"w": jnp.zeros((2, 3)), "b": jnp.zeros(3)}]}
open("layer.jaxexport", "wb").write(jax.export.export(jax.jit(layer))(weights, jnp.zeros(5), jnp.zeros(2)).serialize())
weights["spare"] = jnp.zeros(1)
open("spare.jaxexport", "wb").write(jax.export.export(jax.jit(layer))(weights, jnp.zeros(5), jnp.zeros(2)).serialize())
"""


def test_buffers(binding, cpu_plugin):
    binding("include(popfirst!(ARGS))", ROOT / "tests/programs/julia/buffers.jl", cpu_plugin)


def test_programs_and_their_inputs(binding, cpu_plugin, tmp_path):
    w, b, x = np.float32([[1, 2, 3], [4, 5, 6]]), np.float32([10, 20, 30]), np.float32([1, -2])
    subprocess.run([CACHE / "python/bin/python", "-c", EXPORT_LAYER], cwd=tmp_path, check=True)
    np.savez(tmp_path / "weights.npz", **{"layers/0/w": w, "layers/0/b": b})
    np.save(tmp_path / "x.npy", x)
    binding("include(popfirst!(ARGS))", ROOT / "tests/programs/julia/programs.jl", cpu_plugin)
    assert (tmp_path / "result.safetensors").read_bytes().endswith((x @ w + b).tobytes())


def test_a_program_compiled_for_an_absent_gpu_runs_on_it(julia):
    script = """using Rocstrap, Test
        compiled = Rocstrap.compile_for(ARGS[1], "gfx942", "gfx1100"; options=(; xla_dump_to="dump"))
        @test isdir("dump")
        @test_throws "XLA refuses" Rocstrap.compile_for(ARGS[1], "gfx1036")
        client = Rocstrap.Client()
        twice = Rocstrap.load(client, compiled)
        numbers = Rocstrap.wrap(client, Float32[0, 1, 2, 3])
        @test fetch(Rocstrap.download(only(Rocstrap.execute(twice, numbers)))) == [0, 2, 4, 6]
        @test Rocstrap.memory(client)["bytes_in_use"] > 0"""
    gpus = ["gfx1100"]
    project = ROOT / "bindings/julia"
    julia(script, TWICE, root=sysroot(gpus), project=project, ROCSTRAP_LIBRARY=LIBRARY, **variables(gpus))


def test_a_handler_from_a_c_library_answers_a_custom_call(binding, cpu_plugin, tmp_path):
    host = ROOT / "tests/programs/handler_host.c"
    write(tmp_path, {"handler.c": f'#include "{host}"\nconst void *const exported[] = {{ triple, program }};\n'})
    (headers,) = CACHE.glob("python/lib/*/site-packages/jaxlib/include")
    library = build_library(tmp_path / "handler.so", tmp_path / "handler.c", f"-I{headers}")
    script = """import Libdl
        exported = Ptr{Ptr{UInt8}}(Libdl.dlsym(Libdl.dlopen(ARGS[2]), :exported))
        handler, text = unsafe_load(exported, 1), unsafe_string(unsafe_load(exported, 2))
        @test Rocstrap.inspect(codeunits(text)).custom_calls == ["triple"]
        client = Rocstrap.Client(plugin=ARGS[1])
        @test_throws "triple" Rocstrap.compile(client, text)
        Rocstrap.register_handler(client, "triple", handler)
        @test only(Rocstrap.compile(client, text)(Float32[1, 2, 3, 4])) == [3, 6, 9, 12]"""
    binding(script, cpu_plugin, library)
