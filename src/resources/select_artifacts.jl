# Pkg runs this to learn which artifact to download.
using Artifacts, TOML
include("platform_augmentation.jl")

platform = augment_platform!(parse(Platform, get(ARGS, 1, Base.BinaryPlatforms.host_triplet())))
TOML.print(stdout, select_downloadable_artifacts(joinpath(dirname(@__DIR__), "Artifacts.toml"); platform, include_lazy=true))
