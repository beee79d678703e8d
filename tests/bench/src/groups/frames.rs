//! What a frame of 16 MiB costs when it is lent.

use anyhow::Result;

use super::Bench;
use crate::baselines::iceoryx::Iceoryx;
use crate::compiler::Transport::Auto;
use crate::figure::Figure;
use crate::figure::Goal::AtMost;
use crate::samples::{Trial, interleave};
use crate::{process, throughput};

const SIZES: [usize; 2] = [8, 16 << 20];
/// Node spends the first half second or so compiling.
const LANGUAGES: [(&str, &str, f64); 3] =
    [("C", "Frames", 1.0), ("Rust", "FramesRust", 1.0), ("TypeScript", "FramesTypeScript", 4.0)];
const FRAMES: u64 = 200;

pub fn round_trips(bench: &Bench) -> Result<Vec<Figure>> {
    fn micros<'a>(seconds: f64, run: impl Fn(u64) -> Result<f64> + 'a) -> Result<Trial<'a>> {
        let rate = throughput::trial_of(seconds, run)?;
        Ok(Box::new(move || Ok(1e6 / rate()?)))
    }
    let iceoryx = &Iceoryx::build(&bench.compiler.output)?;
    let mut figures = vec![];
    for (language, name, seconds) in LANGUAGES {
        let program = &bench.compiler.build(name)?;
        let [small, large] = SIZES.map(|size| {
            micros(seconds, move |count| {
                let mut command = program.counting(Auto, count);
                process::run(command.args(["--size", &size.to_string()]))?.seconds_for(count)
            })
        });
        let peer = micros(1.0, |count| iceoryx.run(count, SIZES[1]))?;
        let [small, large, peer] = interleave(bench.rounds, [small?, large?, peer])?;
        let figure = |size, samples| {
            Figure::new(format!("A round trip of {size}, {language}"), "µs", samples)
        };
        figures.push(figure("8 bytes", &small));
        figures.push(figure("16 MiB", &large).against("8 bytes", &small).goal(AtMost(2.0)));
        if language == "Rust" {
            figures.push(Figure::new("A round trip of 16 MiB, iceoryx2", "µs", &peer));
            figures.push(figure("16 MiB", &large).against("iceoryx2", &peer).goal(AtMost(1.25)));
        }
    }
    Ok(figures)
}

pub fn fan_out(bench: &Bench) -> Result<Vec<Figure>> {
    let one = bench.compiler.build_edited("FanOut", "readers: int = 8", "readers: int = 1")?;
    let eight = bench.compiler.build("FanOut")?;
    let trials = [&one, &eight].map(|program| -> Trial {
        Box::new(|| {
            let readings = process::run(&mut program.ticking(Auto, FRAMES))?;
            readings.require_checked(FRAMES)?;
            Ok(readings.all("frames_kib").sum::<f64>() * 1024.0 / 1e6)
        })
    });
    let [one, eight] = interleave(bench.rounds, trials)?;
    Ok(vec![
        Figure::new("Memory for frames of 16 MiB, to 1 receiver", "MB", &one),
        Figure::new("The same, to 8", "MB", &eight).against("1 receiver", &one).goal(AtMost(1.05)),
    ])
}
