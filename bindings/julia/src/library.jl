# Loading librocstrap, and the conventions of its calls.

"`ENV[\"ROCSTRAP_LIBRARY\"]`; else the artifact `rocstrap`; else a checkout's build; else the system's."
function library_path()
    haskey(ENV, "ROCSTRAP_LIBRARY") && return ENV["ROCSTRAP_LIBRARY"]
    toml = joinpath(dirname(@__DIR__), "Artifacts.toml")
    hash = isfile(toml) ? Artifacts.artifact_hash("rocstrap", toml) : nothing
    hash === nothing || return joinpath(Artifacts.artifact_path(hash), "rocstrap", "lib", "librocstrap.so.0")
    built = joinpath(@__DIR__, "..", "..", "..", "build", "librocstrap.so.0")
    return isfile(built) ? built : "librocstrap.so.0"
end

const LIBRARY = Ref(C_NULL)

function entry(name)
    LIBRARY[] == C_NULL && (LIBRARY[] = Libdl.dlopen(library_path()))
    return Libdl.dlsym(LIBRARY[], "rocstrap_$name")
end

const P = Ptr{Cvoid}

"A failure, with the `code` that `--json` prints and the `remedy`."
struct RocstrapError <: Exception
    code::String
    message::String
    remedy::String
end

Base.showerror(io::IO, error::RocstrapError) = print(io, error.message, "\n", error.remedy)

"Owns one C object. The library lets objects go in any order, so the collector needs no help."
mutable struct Handle
    pointer::P

    function Handle(kind, pointer)
        release = entry("$(kind)_free")
        return finalizer(handle -> ccall(release, Cvoid, (P,), handle.pointer), new(pointer))
    end
end

Base.unsafe_convert(::Type{P}, handle::Handle) = handle.pointer

maybe(pointer) = pointer == C_NULL ? nothing : unsafe_string(pointer)
text(name, object) = GC.@preserve object maybe(ccall(entry(name), Cstring, (P,), object))
text(name, object, index) = GC.@preserve object maybe(ccall(entry(name), Cstring, (P, Csize_t), object, index))
amount(name, object) = Int(ccall(entry(name), Csize_t, (P,), object))

"`call` gets the place for an error, and returns the function's result."
function check(call)
    error = Ref(C_NULL)
    call(error) == 0 && return
    failure = RocstrapError((text("error_$part", error[]) for part in ("name", "message", "remedy"))...)
    ccall(entry("error_free"), Cvoid, (P,), error[])
    throw(failure)
end

"`call` gets the places for an object and for an error."
function make(call, kind)
    out = Ref(C_NULL)
    check(error -> call(out, error))
    return Handle(kind, out[])
end

"For the functions that make one object out of another."
derive(kind, name, from) = make((out, error) -> ccall(entry(name), Cint, (P, Ref{P}, Ref{P}), from, out, error), kind)

function notice(::P, severity::Cint, message::Cstring)
    severity == 0 ? @info(unsafe_string(message)) : @warn(unsafe_string(message))
    return nothing
end

function context(; settings...)
    handle = make((out, error) -> ccall(entry("context_new"), Cint, (Ref{P}, Ref{P}), out, error), "context")
    ccall(entry("context_listen"), Cvoid, (P, P, P), handle, @cfunction(notice, Cvoid, (P, Cint, Cstring)), C_NULL)
    for (name, value) in settings
        value === nothing && continue
        check(error -> ccall(entry("context_set"), Cint, (P, Cstring, Cstring, Ref{P}), handle, dashed(name), value, error))
    end
    return handle
end

dashed(name) = replace(String(name), '_' => '-')
