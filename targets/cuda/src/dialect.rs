//! What CUDA adds to the code that the C target writes.

use std::fmt::Write;
use std::path::Path;

use lfc_backend::{DEVICE_PARAMETER, GeneratedFile};
use lfc_model::{Class, Item, Text};
use lfc_target_c::{Compiled, DeviceSupport, Dialect, HEADER_DIR, SOURCE_DIR};

use crate::checks::Origin;
use crate::linkage::Linkage;
use crate::{rewrite, source_file};

macro_rules! embed {
    ($folder:literal: $($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("../", $folder, "/", $name)))),+]
    };
}

const SUPPORT: &[(&str, &str)] =
    embed!("support": "lf_cuda.cu", "lf_cuda.h", "lf_cuda_codec.cu", "lf_cuda_values.h");

const CPU_SUPPORT: &[(&str, &str)] = embed!("cpu":
    "cuda_fp16.h", "cuda_runtime.h", "lf_cpu_api.cu", "lf_cpu_api.h", "lf_cpu_atomics.h",
    "lf_cpu_built_in.h", "lf_cpu_card.h", "lf_cpu_context.h", "lf_cpu_index.h", "lf_cpu_launch.cu",
    "lf_cpu_launch.h", "lf_cpu_math.h", "lf_cpu_memory.cu", "lf_cpu_memory.h", "lf_cpu_pointers.h",
    "lf_cpu_threads.cu", "lf_cpu_threads.h", "lf_cpu_unfinished.cu", "lf_cpu_unfinished.h",
    "lf_cpu_vectors.h", "lf_cpu_warps.h",
);

/// Headers whose contents `cuda_runtime.h` has on the CPU.
const CPU_ALIASES: &[&str] = &[
    "cuda.h",
    "cuda_runtime_api.h",
    "device_launch_parameters.h",
    "math_constants.h",
    "vector_functions.h",
    "vector_types.h",
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Processor {
    Gpu,
    Cpu,
}

impl Processor {
    pub(crate) fn files(self) -> Vec<GeneratedFile> {
        let mut files = [SUPPORT, &[("lf_gpu.h", lfc_abi::GPU_HEADER)]].concat();
        if self == Self::Cpu {
            files.extend(CPU_SUPPORT);
            files.extend(CPU_ALIASES.iter().map(|&name| (name, "#include \"cuda_runtime.h\"\n")));
        }
        let file = |(name, text): (&str, &str)| {
            let folder = if name.ends_with(".h") { HEADER_DIR } else { SOURCE_DIR };
            GeneratedFile::plain(Path::new(folder).join(name), text)
        };
        files.into_iter().map(file).collect()
    }
}

/// The dialect of one executable.
pub(crate) struct CudaDialect<'a> {
    pub processor: Processor,
    pub linkage: &'a Linkage,
}

impl CudaDialect<'_> {
    fn for_processor(&self, code: &str, origin: Origin) -> String {
        match self.processor {
            Processor::Gpu => code.into(),
            Processor::Cpu => rewrite::for_cpu(code, origin),
        }
    }
}

impl Compiled for CudaDialect<'_> {
    fn extension(&self) -> &'static str {
        "cu"
    }

    fn rewrite_file(&self, path: &Path, content: Vec<u8>) -> Vec<u8> {
        if !source_file::is_code(path) {
            return content;
        }
        source_file::rewrite(content, |code| {
            self.linkage.in_file(&self.for_processor(code, Origin::File))
        })
    }
}

impl Dialect for CudaDialect<'_> {
    fn files(&self) -> Vec<GeneratedFile> {
        self.processor.files()
    }

    fn includes(&self) -> &'static [&'static str] {
        &["lf_cuda.h"]
    }

    fn library_names(&self) -> &'static str {
        include_str!("names.txt")
    }

    fn rewrite(&self, code: &Text) -> Text {
        Text {
            text: self.linkage.in_preamble(&self.for_processor(&code.text, Origin::Program)),
            span: code.span,
        }
    }

    fn device(&self) -> Option<DeviceSupport> {
        let (encode, decode) = ("lf_cuda_encode", "lf_cuda_decode");
        Some(DeviceSupport { encode, decode, memory: "lf_cuda_memory" })
    }

    fn on_create(&self, class: &Class) -> String {
        if class.reactor.parameters.iter().any(|it| it.name.text == DEVICE_PARAMETER) {
            format!(
                "const int64_t lf_device = self->{DEVICE_PARAMETER};\n\
                 lf_cuda_create(LF_BASE(self), &lf_device);"
            )
        } else if has_stream(class) {
            "lf_cuda_create(LF_BASE(self), NULL);".into()
        } else {
            String::new()
        }
    }

    fn on_finish(&self) -> String {
        "lfgpu_finish();".into()
    }

    fn around_reaction(&self, class: &Class, index: usize) -> (String, String) {
        if !has_stream(class) {
            return Default::default();
        }
        let reaction = &class.reactor.reactions[index];
        let mut before = format!("lfgpu_begin((lfgpu_reactor*)LF_BASE(self)->dialect, {index});\n");
        let mut after = String::new();
        for (position, member) in class.members.iter().enumerate() {
            let is_action = matches!(member.item, Item::Action(_));
            // An action can carry the token of a `@device` port.
            if (member.device || is_action)
                && reaction.references().any(|it| it.item == member.item)
            {
                writeln!(before, "lf_cuda_use(LF_BASE(self), {position});").expect("strings grow");
            }
            let name = match member.item {
                Item::Port(port) => &class.reactor.ports[port].name,
                Item::ChildPort { child, .. } => &class.reactor.children[child].name,
                _ => continue,
            };
            if reaction.effects.iter().any(|effect| effect.item == member.item) {
                writeln!(after, "lf_cuda_publish(LF_BASE(self), {position}, \"{name}\");")
                    .expect("strings grow");
            }
        }
        (before, after + "lf_cuda_end();")
    }

    /// Work that is still on the stream may write to the state. A hook's counts as the first reaction's.
    fn around_saving(&self, class: &Class) -> (String, String) {
        if !has_stream(class) || class.reactor.reactions.is_empty() {
            return Default::default();
        }
        let begin = "lfgpu_begin((lfgpu_reactor*)LF_BASE(self)->dialect, 0);";
        (
            format!("{begin}\nlf_cuda_await_stream();"),
            "lf_cuda_await_stream();\nlf_cuda_end();".into(),
        )
    }
}

/// Reactors in C, and those that only hold others, leave the device alone.
fn has_stream(class: &Class) -> bool {
    let reactor = &class.reactor;
    let is_cuda = reactor.language.is_some_and(|language| language.traits().device_ports);
    (is_cuda && !reactor.reactions.is_empty()) || class.members.iter().any(|member| member.device)
}
