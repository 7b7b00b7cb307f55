"From the amdgpu driver to a working XLA client: a thin layer over librocstrap."
module Rocstrap

import Artifacts, Libdl

export has_rocm, RocstrapError

include("library.jl")
include("machine.jl")
include("client.jl")

end
