# The PJRT client. A Julia array of size (m, n) is a tensor<m x n>: the elements are reordered, not the axes.

# Numbered as in rocstrap.h.
const TYPES = Dict(1 => Bool, 2 => Int8, 3 => Int16, 4 => Int32, 5 => Int64, 6 => UInt8, 7 => UInt16, 8 => UInt32,
                   9 => UInt64, 10 => Float16, 11 => Float32, 12 => Float64, 14 => ComplexF32, 15 => ComplexF64)

set!(values, name, value::Bool, error) = ccall(entry("values_set_bool"), Cint, (P, Cstring, Cint, Ref{P}), values, name, value, error)
set!(values, name, value::Integer, error) = ccall(entry("values_set_int"), Cint, (P, Cstring, Int64, Ref{P}), values, name, value, error)
set!(values, name, value::Real, error) = ccall(entry("values_set_float"), Cint, (P, Cstring, Cdouble, Ref{P}), values, name, value, error)
set!(values, name, value::AbstractString, error) = ccall(entry("values_set_string"), Cint, (P, Cstring, Cstring, Ref{P}), values, name, value, error)
set!(values, name, value::AbstractVector, error) =
    ccall(entry("values_set_ints"), Cint, (P, Cstring, Ptr{Int64}, Csize_t, Ref{P}), values, name, collect(Int64, value), length(value), error)

function named_values(options)
    values = make((out, error) -> ccall(entry("values_new"), Cint, (Ref{P}, Ref{P}), out, error), "values")
    for (name, value) in pairs(options)
        check(error -> set!(values, String(name), value, error))
    end
    return values
end

struct Client
    handle::Handle
end

"A client on the ROCm and plugin that the command would choose. `options` are PJRT's, such as `(; preallocate=false)`."
function Client(; options=(;), settings...)
    plugin, values = load_plugin(; settings...), named_values(options)
    return Client(make((out, error) -> ccall(entry("client_create"), Cint, (P, P, Ref{P}, Ref{P}), plugin, values, out, error), "client"))
end

platform(client::Client) = text("client_platform", client.handle)
devices(client::Client) = [text("client_device_kind", client.handle, index - 1) for index in 1:amount("client_device_count", client.handle)]

"An array on a device. `Array(buffer)` fetches it."
struct Buffer
    handle::Handle
end

reverse_axes(array) = ndims(array) < 2 ? collect(array) : permutedims(array, ndims(array):-1:1)

Buffer(::Client, buffer::Buffer; device=0) = buffer
Buffer(client::Client, number::Number; device=0) = Buffer(client, fill(number); device)

function Buffer(client::Client, array::AbstractArray{T}; device=0) where {T}
    kind = findfirst(==(T), TYPES)
    kind === nothing && throw(RocstrapError("argument", "XLA has no element type like $T", "Pass an array of numbers."))
    data, dims = Array(reverse_axes(array)), Int64[size(array)...]
    return Buffer(make("buffer") do out, error
        ccall(entry("buffer_upload"), Cint, (P, Csize_t, Cint, Ptr{Int64}, Csize_t, P, Csize_t, Ref{P}, Ref{P}),
              client.handle, device, kind, dims, length(dims), data, sizeof(data), out, error)
    end)
end

function Base.Array(buffer::Buffer)
    handle = buffer.handle
    kind, dims = GC.@preserve handle begin
        shape = ccall(entry("buffer_shape"), P, (P,), handle)
        pointer = ccall(entry("shape_dims"), Ptr{Int64}, (P,), shape)
        ccall(entry("shape_type"), Cint, (P,), shape), [unsafe_load(pointer, axis) for axis in 1:amount("shape_rank", shape)]
    end
    haskey(TYPES, kind) || throw(RocstrapError("unsupported", "Julia has no type for element type $kind", "Convert it in the program."))
    data = Array{TYPES[kind]}(undef, reverse(dims)...)
    check(error -> ccall(entry("buffer_download"), Cint, (P, P, Csize_t, Ref{P}), handle, data, sizeof(data), error))
    return reverse_axes(data)
end

"Call it with arrays to get a vector of arrays. With replicas, give each one's inputs in turn."
struct Executable
    client::Client
    handle::Handle
end

"StableHLO text or bytecode. The options are `replicas`, `device` and XLA's flags."
function compile(client::Client, program::Union{AbstractString,Vector{UInt8}}; options...)
    code, values = Vector{UInt8}(program), named_values(options)
    return Executable(client, make("executable") do out, error
        ccall(entry("compile"), Cint, (P, P, Csize_t, P, Ref{P}, Ref{P}), client.handle, code, length(code), values, out, error)
    end)
end

"What `rocstrap compile` wrote."
load(client::Client, compiled::Vector{UInt8}) = Executable(client, make("executable") do out, error
    ccall(entry("executable_load"), Cint, (P, P, Csize_t, Ref{P}, Ref{P}), client.handle, compiled, length(compiled), out, error)
end)

"Runs it, and leaves the results on their devices."
function execute(executable::Executable, inputs...)
    handle = executable.handle
    replicas = amount("executable_replicas", handle)
    device(index) = ccall(entry("executable_device"), Cint, (P, Csize_t), handle, (index - 1) * replicas ÷ length(inputs))
    buffers = [Buffer(executable.client, input; device=device(index)) for (index, input) in enumerate(inputs)]
    pointers = P[buffer.handle.pointer for buffer in buffers]
    outputs = fill(C_NULL, replicas * amount("executable_output_count", handle))
    GC.@preserve buffers check() do error
        ccall(entry("execute"), Cint, (P, Ptr{P}, Csize_t, Ptr{P}, Csize_t, Ref{P}), handle, pointers, length(pointers), outputs, length(outputs), error)
    end
    return [Buffer(Handle("buffer", pointer)) for pointer in outputs]
end

(executable::Executable)(inputs...) = map(Array, execute(executable, inputs...))
