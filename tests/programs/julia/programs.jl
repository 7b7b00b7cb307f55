# The Julia binding's programs and inputs, on the CPU plugin. test_julia.py writes the files.
using Rocstrap, Test
using Rocstrap: Buffer, execute, inspect, iscached, load

const client = Rocstrap.Client(plugin=ARGS[1], options=(; cpu_device_count=2))
const w = Float32[1 2 3; 4 5 6]
const b = Float32[10, 20, 30]
const x = Float32[1, -2]
const unused = zeros(Float32, 5)
const expected = [w' * x + b]

@testset "inspect" begin
    facts = inspect("layer.jaxexport")
    @test (facts.format, facts.platforms, facts.dropped) == ("jax-export", ["cpu"], ["1"])
    @test [input.name for input in facts.inputs] == ["0.layers.0.b", "0.layers.0.w", "2"]
    @test facts.inputs[2] == (name="0.layers.0.w", type="f32", shape=(2, 3), donated=false)
    @test facts.outputs == [(name="y", type="f32", shape=(3,))]
    @test inspect(read("layer.jaxexport")) == facts
    @test_throws "absent.jaxexport" inspect("absent.jaxexport")
end

@testset "the cache" begin
    @test !iscached(load(client, "layer.jaxexport"))
    @test iscached(load(client, "layer.jaxexport"))
    @test !iscached(load(client, "layer.jaxexport"; cache=false))
    @test !iscached(load(Rocstrap.Client(plugin=ARGS[1], cache=false), "layer.jaxexport"))
end

const layer = load(client, "layer.jaxexport")
const weights = (; layers=[Dict("w" => w, "b" => b)])

@testset "inputs in order, by name and in containers" begin
    @test inspect(layer).inputs == inspect("layer.jaxexport").inputs
    @test layer(b, w, x) == expected
    @test layer(b, w, unused, x) == expected
    @test layer(weights, x) == expected
    @test layer(weights, unused, x) == expected
    @test layer(2 => x, "0.layers.0" => (; w, b)) == expected
    @test layer(b, x, "0.layers.0.w" => Buffer(client, w)) == expected
    @test bind(layer, weights)(x) == expected
    @test bind(layer, weights, unused)(x) == expected
    @test bind(bind(layer, 2 => x), b)(w) == expected
end

@testset "mistakes are named" begin
    @test_throws "no parameter 0.layers.0.v" layer((; layers=[(; v=w, b)]), x)
    @test_throws "lack a value: 0.layers.0.w" layer((; layers=[(; b)]), x)
    @test_throws "2 is given twice" bind(layer, 2 => x)(weights, 2 => x)
    @test_throws "1 lack a value: 2" layer(0 => weights)
    @test_throws "order is unclear" layer(b, w, "x.npy")
end

@testset "files" begin
    @test layer("weights.npz", x) == expected
    @test layer(0 => "weights.npz", 2 => "x.npy") == expected
    @test load(client, "spare.jaxexport")("weights.npz", unused, x) == expected
    Rocstrap.save("weights.safetensors", ["layers.0.w" => Buffer(client, w), "layers.0.b" => Buffer(client, b)])
    bound = bind(layer, "weights.safetensors")
    GC.gc()
    @test bound(x) == expected
    @test bound(2x) == [w' * 2x + b]
    Rocstrap.save("result.safetensors", (; y=only(execute(bound, x))))
end

@testset "replicas share what has a name" begin
    both = load(client, "layer.jaxexport"; replicas=2)
    for shared in ("weights.npz", 0 => weights, "0.layers.0" => (; w=Buffer(client, w), b))
        @test bind(both, shared)(x, 2x) == [w' * x + b, w' * 2x + b]
    end
end
