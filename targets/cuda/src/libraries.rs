//! NVIDIA's libraries, which a program asks for by including their headers.

use std::sync::LazyLock;

use regex::Regex;

pub struct Library {
    /// What the paths of its headers start with.
    header: &'static str,
    pub name: &'static str,
    /// `None` if it has only headers.
    pub link_flag: Option<&'static str>,
}

const fn library(
    header: &'static str,
    name: &'static str,
    link_flag: Option<&'static str>,
) -> Library {
    Library { header, name, link_flag }
}

const LIBRARIES: &[Library] = &[
    library("thrust/", "Thrust", None),
    library("cub/", "CUB", None),
    library("cuda/", "libcu++", None),
    library("cooperative_groups", "cooperative groups", None),
    library("cuda_fp", "narrow floating-point types", None),
    library("cuda_bf16", "narrow floating-point types", None),
    library("mma.h", "tensor cores", None),
    library("curand_kernel", "cuRAND", None),
    library("curand", "cuRAND", Some("-lcurand")),
    library("cublasLt", "cuBLASLt", Some("-lcublasLt")),
    library("cublas", "cuBLAS", Some("-lcublas")),
    library("cufft", "cuFFT", Some("-lcufft")),
    library("cusolver", "cuSOLVER", Some("-lcusolver")),
    library("cusparse", "cuSPARSE", Some("-lcusparse")),
];

pub fn included_by(code: &str) -> impl Iterator<Item = &'static Library> {
    static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)(?:^|\{=)[ \t]*#[ \t]*include[ \t]*[<"](.+)"#).expect("a valid pattern")
    });
    let paths = INCLUDE.captures_iter(code).map(|found| found.extract::<1>().1[0]);
    paths.filter_map(|path| LIBRARIES.iter().find(|library| path.starts_with(library.header)))
}
