# Chooses the artifact for this machine's GPU. Written by rocstrap; it needs nothing but Base.
using Base.BinaryPlatforms

const PACKAGE_UUID = Base.UUID("@UUID@")
# Best first: a card goes before an integrated GPU.
const TARGETS = String[@TARGETS@]

target_name(major, minor, step) = string("gfx", major, string(minor; base=16), string(step; base=16))

function linux_targets()
    nodes = "/sys/class/kfd/kfd/topology/nodes"
    found = String[]
    for node in (isdir(nodes) ? readdir(nodes; join=true) : String[])
        # A device cgroup refuses the read.
        text = try read(joinpath(node, "properties"), String) catch; "" end
        line = match(r"^gfx_target_version ([1-9]\d*)"m, text)
        line === nothing && continue
        version = parse(Int, line[1])
        version in (90400, 90401) && (version = 90402)
        push!(found, target_name(version ÷ 10000, version ÷ 100 % 100, version % 100))
    end
    override = match(r"^\s*([1-9]\d*)\.(\d+)\.(\d+)$", get(ENV, "HSA_OVERRIDE_GFX_VERSION", ""))
    return isempty(found) || override === nothing ? found : [target_name(parse.(Int, override.captures)...)]
end

# The driver installs HIP. The name is found by its look, since the properties' layout changes.
function windows_targets()
    Libdl = Base.Libc.Libdl
    found = String[]
    name = Libdl.find_library(["amdhip64_7", "amdhip64_6"])
    isempty(name) && return found
    query = Libdl.dlsym(Libdl.dlopen(name), :hipGetDevicePropertiesR0600)
    for device in 0:63
        properties = zeros(UInt8, 16384)
        ccall(query, Cint, (Ptr{UInt8}, Cint), properties, device) == 0 || break
        target = match(r"gfx[0-9a-f]+", String(min.(properties, 0x7f)))
        target === nothing || push!(found, target.match)
    end
    return found
end

"The preference `gfx` if it is set; else the best of this machine's GPUs; else `none`."
function host_target()
    preferred = get(Base.get_preferences(PACKAGE_UUID), "gfx", nothing)
    preferred === nothing || return String(first(split(lowercase(strip(preferred)), ':')))
    present = Sys.iswindows() ? windows_targets() : linux_targets()
    return first([filter(in(present), TARGETS); present; "none"])
end

function augment_platform!(platform::Platform)
    haskey(platform, "rocm_arch") || (platform["rocm_arch"] = host_target())
    return platform
end
