"ROCm @ROCM@ for this machine's GPU, as a lazy artifact. Written by rocstrap."
module @NAME@

import Artifacts, LazyArtifacts

include(joinpath("..", ".pkg", "platform_augmentation.jl"))

const ROCM_VERSION = "@ROCM@"

artifacts_toml() = joinpath(dirname(@__DIR__), "Artifacts.toml")
platform() = augment_platform!(HostPlatform())

"Whether there is an artifact for this machine. Downloads nothing."
is_available() = Artifacts.artifact_meta("ROCm", artifacts_toml(); platform=platform()) !== nothing

"The artifact, downloaded on first use. It serves as `ROCM_PATH`."
function artifact_dir()
    is_available() || error("@NAME@ has ROCm for $(join(TARGETS, ", ")), and this machine's GPU is $(host_target()). " *
                            "On a machine without the GPU, set the preference `gfx`.")
    return LazyArtifacts.ensure_artifact_installed("ROCm", artifacts_toml(); platform=platform())
end

function find_file(directory, pattern)
    names = isdir(directory) ? filter(contains(pattern), readdir(directory)) : String[]
    isempty(names) && error("this export of ROCm has nothing like $(pattern.pattern) in $directory")
    return joinpath(directory, first(names))
end

library_dir() = joinpath(artifact_dir(), Sys.iswindows() ? "bin" : "lib")
"A library by its stem, such as `\"amdhip64\"`, `\"hsa-runtime64\"` or `\"rocblas\"`."
library_path(stem) = find_file(library_dir(), Regex("^(lib)?\\Q$stem\\E(\\.so|(_\\d+)?\\.dll)\$"))
bitcode_dir() = find_file(joinpath(artifact_dir(), Sys.iswindows() ? "lib/llvm/amdgcn" : "amdgcn"), r"^bitcode$")
"XLA's PJRT plugin. Its run path leads to the libraries in this artifact."
plugin_path() = find_file(find_file(joinpath(artifact_dir(), "jax_plugins"), r"^xla_rocm"), r"\.so$")

end
