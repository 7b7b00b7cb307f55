"""What a distribution leaves out of its ROCm."""

from support.binaries import libraries
from support.remedies import ROCM, case

WITHOUT_ASSEMBLY = "Upstream-Name: MIOpen\nFiles-Excluded: src/kernels/*.inc\n\t\tsrc/kernels/*.s\nComment: not free\n"


def miopen(copyright):
    return {**libraries(f"{ROCM}/lib", "libMIOpen.so.1"), f"{ROCM}/share/doc/libmiopen1/copyright": copyright}


@case("miopen-assembly-missing")
def debians_miopen(scene):
    scene.healthy("gfx1100")
    scene.write(miopen("Files-Excluded: fin\n\nFiles: src/kernels/*.s\nLicense: Expat\n"))
    assert "miopen-assembly-missing" not in [finding["id"] for finding in scene.findings()]
    scene.write(miopen(WITHOUT_ASSEMBLY))
