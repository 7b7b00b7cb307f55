# GPUs, installing, and the doctor. Keywords `sysroot`, `env`, `rocm_path` and `plugin` act like the command's flags.

"Whether a HIP program would see a GPU. Loads no ROCm code."
has_rocm(; settings...) = ccall(entry("has_rocm"), Cint, (P,), context(; settings...)) != 0

function describe(gpu)
    known(value) = value < 0 ? nothing : Int(value)
    number(name) = known(ccall(entry("gpu_$name"), Cint, (P,), gpu))
    integrated = number("integrated")
    names = (:pci, :gfx, :effective_gfx, :family, :name, :uuid, :render_node, :reason)
    return (; (name => text("gpu_$name", gpu) for name in names)...,
            compute_units=number("compute_units"), hip_index=number("hip_index"),
            memory_bytes=known(ccall(entry("gpu_memory_bytes"), Int64, (P,), gpu)),
            integrated=integrated === nothing ? nothing : integrated == 1)
end

"The GPUs, with the fields of `rocstrap gpus --json`."
function gpus(; settings...)
    scan = derive("gpus", "gpus_scan", context(; settings...))
    return GC.@preserve scan [describe(ccall(entry("gpus_get"), P, (P, Csize_t), scan, index - 1))
                              for index in 1:amount("gpus_count", scan)]
end

"Lets Ctrl-C in, but only here, since an exception must not unwind through C."
function interrupted(::P, ::UInt64, ::UInt64)
    try
        reenable_sigint(yield)
        return Cint(0)
    catch
        return Cint(1)
    end
end

"""
    install(; gfx="gfx942", plugin_only=true, ...)

Takes the flags of `rocstrap install`, and gives the current environment's id; `nothing` after a dry run.
"""
function install(words::AbstractString...; flags...)
    arguments = String[words...]
    for (name, value) in flags
        (value === false || value === nothing) && continue
        push!(arguments, "--$(dashed(name))" * (value === true ? "" : "=$(value isa Union{AbstractVector,Tuple} ? join(value, ',') : value)"))
    end
    handle, callback = context(), @cfunction(interrupted, Cint, (P, UInt64, UInt64))
    try
        disable_sigint() do
            check(error -> ccall(entry("install"), Cint, (P, Ptr{Cstring}, Csize_t, P, P, Ref{P}),
                                 handle, arguments, length(arguments), callback, C_NULL, error))
        end
    catch error
        error isa RocstrapError && error.code == "cancelled" ? throw(InterruptException()) : rethrow()
    end
    return "--dry-run" in arguments ? nothing : text("runtime_environment", derive("runtime", "runtime_select", handle))
end

"The findings, each with `id`, `severity`, `message` and `remedy`. With `probe_seconds=0`, the plugin is not tried."
function doctor(; probe_seconds=120, settings...)
    handle = context(; settings...)
    found = make("findings") do out, error
        ccall(entry("doctor"), Cint, (P, Cint, Ref{P}, Ref{P}), handle, probe_seconds, out, error)
    end
    return map(0:amount("findings_count", found)-1) do index
        severity = (:note, :warning, :error)[1+ccall(entry("findings_severity"), Cint, (P, Csize_t), found, index)]
        (; id=text("findings_id", found, index), severity,
         message=text("findings_message", found, index), remedy=text("findings_remedy", found, index))
    end
end

function load_plugin(; settings...)
    runtime = derive("runtime", "runtime_select", context(; settings...))
    check(error -> ccall(entry("runtime_apply"), Cint, (P, Ref{P}), runtime, error))
    return derive("plugin", "plugin_load", runtime)
end

"Sets the plugin's variables and loads its libraries, so that any PJRT host in this process can open the path."
plugin_path(; settings...) = text("plugin_path", load_plugin(; settings...))
