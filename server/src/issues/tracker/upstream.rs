//! Which public project a program, a library, a source file or a function comes from.

/// A tracker, and how the lower-cased names of its libraries, functions and files begin.
///
/// The first that fits wins. A name that ends in `$` must fit whole.
const UPSTREAMS: &[(&str, &str)] = &[
    (
        "openpmix/openpmix",
        "libpmix pmix_ mca_gds_ libmca_common_dstore",
    ),
    ("openpmix/prrte", "libprrte prte_"),
    ("open-mpi/hwloc", "libhwloc hwloc_"),
    (
        "open-mpi/ompi",
        "libopen-pal libopen-rte mca_ ompi_ opal_ orte_ orted$",
    ),
    ("pmodels/mpich", "libmpich mpid_ mpidi_ mpir_ mpii_ adioi_"),
    (
        "openucx/ucx",
        "libucp$ libucs$ libuct libucm$ ucp_ ucs_ uct_",
    ),
    ("openucx/ucc", "libucc ucc_"),
    ("ofiwg/libfabric", "libfabric ofi_ fi_ psmx cxip_"),
    ("mercury-hpc/mercury", "libmercury libna$ hg_ na_ofi"),
    ("mochi-hpc/mochi-margo", "libmargo margo_"),
    ("mochi-hpc/mochi-ssg", "libssg$ ssg_"),
    ("pmodels/argobots", "libabt$ abti_"),
    ("NVIDIA/nccl", "libnccl nccl"),
    ("ROCm/rccl", "librccl"),
    (
        "pytorch/pytorch",
        "torch$ libtorch libc10 c10:: c10d:: at::",
    ),
    ("horovod/horovod", "horovod::"),
    ("HDFGroup/hdf5", "libhdf5 h5f h5d_ h5t_ h5vl h5o_"),
    ("Unidata/netcdf-c", "libnetcdf nc4_"),
    ("ornladios/ADIOS2", "libadios2 adios2::"),
    (
        "gitlab.com/petsc/petsc",
        "libpetsc petsc matsetvalues kspsolve",
    ),
    ("hypre-space/hypre", "libhypre hypre_"),
    ("kokkos/kokkos", "libkokkos kokkos::"),
    ("AMReX-Codes/amrex", "libamrex amrex::"),
    (
        "trilinos/Trilinos",
        "libtpetra libteuchos tpetra:: teuchos:: belos:: ifpack2:: muelu::",
    ),
    ("OpenMathLib/OpenBLAS", "libopenblas"),
    ("charmplusplus/charm", "libcharm libconverse cmi lrts"),
    ("zeromq/libzmq", "libzmq zmq:: zmq_"),
    ("flux-framework/flux-core", "libflux"),
    ("dealii/dealii", "libdeal_ii dealii::"),
    ("mfem/mfem", "libmfem mfem::"),
    ("FEniCS/dolfinx", "libdolfinx dolfinx::"),
    ("lammps/lammps", "liblammps lammps_ns::"),
    ("gitlab.com/gromacs/gromacs", "libgromacs gmx::"),
    ("mpi4py/mpi4py", "__pyx_pf_6mpi4py"),
    ("h5py/h5py", "__pyx_pf_4h5py"),
    ("tensorflow/tensorflow", "libtensorflow tensorflow::"),
    ("jax-ml/jax", "jaxlib$"),
    ("deepspeedai/DeepSpeed", "deepspeed$"),
    ("vllm-project/vllm", "vllm$"),
    ("ray-project/ray", "ray::"),
    ("huggingface/transformers", "transformers$"),
    ("huggingface/accelerate", "accelerate$"),
    ("NVIDIA/Megatron-LM", "megatron$"),
    (
        "Lightning-AI/pytorch-lightning",
        "lightning$ pytorch_lightning$",
    ),
];

/// A program's tracker, and what only that program prints, when it starts or fails.
const PROGRAMS: &[(&str, &str)] = &[
    ("lammps/lammps", "LAMMPS ("),
    ("gitlab.com/gromacs/gromacs", ":-) GROMACS"),
    ("gitlab.com/QEF/q-e", "Quantum ESPRESSO"),
    ("gitlab.com/QEF/q-e", "Program PWSCF"),
    ("gitlab.com/QEF/q-e", "Error in routine "),
    ("gitlab.com/gromacs/gromacs", "the GROMACS"),
    ("geoschem/geos-chem", "GEOS-CHEM ERROR"),
    ("geoschem/HEMCO", "HEMCO ERROR"),
    ("StanfordLegion/legion", "LEGION ERROR"),
    ("cp2k/cp2k", "CP2K|"),
    ("nwchemgit/nwchem", "Northwest Computational Chemistry"),
    ("QMCPACK/qmcpack", "QMCPACK "),
    ("deepmodeling/abacus-develop", "ABACUS v"),
    ("wrf-model/WRF", "WRF V"),
    ("su2code/SU2", "SU2 Project"),
    ("firemodels/fds", "Fire Dynamics Simulator"),
    ("idaholab/moose", "MOOSE Version:"),
    ("geodynamics/aspect", "This is ASPECT"),
    ("BLAST-WarpX/warpx", "WarpX ("),
    // Its watchdog speaks of NCCL, which knows nothing of it.
    ("pytorch/pytorch", "WorkNCCL("),
    ("pytorch/pytorch", "last enqueued"),
    ("openmc-dev/openmc", "The OpenMC Monte Carlo Code"),
];

/// The tracker of the program that printed this text.
pub(in crate::issues) fn program_in(text: &str) -> Option<&'static str> {
    let program = PROGRAMS.iter().find(|(_, banner)| text.contains(banner));
    program.map(|(tracker, _)| *tracker)
}

/// The tracker of a package, an executable or a family of forms, which often has the project's name.
pub(in crate::issues) fn upstream_named(name: &str) -> Option<&'static str> {
    let mut trackers = UPSTREAMS
        .iter()
        .chain(PROGRAMS)
        .map(|(tracker, _)| *tracker);
    let has_name = |tracker: &&str| {
        let project = tracker.rsplit('/').next();
        project.is_some_and(|project| project.eq_ignore_ascii_case(name))
    };
    trackers.find(has_name).or_else(|| upstream_of([name]))
}

/// The tracker of the first name that has one.
pub(in crate::issues) fn upstream_of<'a>(
    names: impl IntoIterator<Item = &'a str>,
) -> Option<&'static str> {
    names.into_iter().find_map(|name| {
        let name = name.to_ascii_lowercase();
        let fits = |start: &str| {
            start
                .strip_suffix('$')
                .map_or(name.starts_with(start), |whole| name == whole)
        };
        let upstream = UPSTREAMS
            .iter()
            .find(|(_, starts)| starts.split(' ').any(fits));
        upstream.map(|(tracker, _)| *tracker)
    })
}
