//! How long a small federation takes to build, and how much of it an edit rebuilds.

use std::fs;

use anyhow::Result;

use super::Bench;
use crate::compiler::{Compiler, source};
use crate::figure::Figure;
use crate::figure::Goal::{Exactly, Under};
use crate::project::Project;
use crate::samples::Samples;

pub fn measure(bench: &Bench) -> Result<Vec<Figure>> {
    let original = fs::read_to_string(source("programs/Edited.lf"))?;
    let (mut cold, mut unchanged) = (vec![], vec![]);
    for _ in 0..bench.rounds {
        let project = Project::new(&bench.compiler, &original)?;
        cold.push(project.build_millis()?);
        unchanged.push(project.build_millis()?);
        project.require_result(2)?;
    }
    let in_cpp = fs::read_to_string(source("programs/PingPongCpp.lf"))?;
    let cold_cpp =
        (0..bench.rounds).map(|_| Project::new(&bench.compiler, &in_cpp)?.build_millis());
    let cold_cpp = cold_cpp.collect::<Result<_>>()?;
    let time = |name, values| Figure::new(name, "ms", &Samples::new(values));
    let edit = |name, replacement| -> Result<Figure> {
        let edited = original.replace("factor = 2;", replacement);
        let rebuilt = count_rebuilt(&bench.compiler, &original, &edited)?;
        Ok(Figure::single(name, "of 3 federates", rebuilt as f64).goal(Exactly(1.0)))
    };
    Ok(vec![
        time("Cold build of 3 federates", cold).goal(Under(1000.0)),
        time("Cold build of 3 Cpp reactors", cold_cpp).goal(Under(4000.0)),
        time("Rebuild with nothing changed", unchanged).goal(Under(50.0)),
        edit("Rebuilt after changing a line of a reaction", "factor = 3;")?,
        // This one also moves the reactors below it.
        edit("Rebuilt after adding a line to a reaction", "factor = 2;\n    factor++;")?,
    ])
}

/// The edit must make the factor 3.
fn count_rebuilt(compiler: &Compiler, original: &str, edited: &str) -> Result<usize> {
    let project = Project::new(compiler, original)?;
    project.build_millis()?;
    let before = project.federates()?;
    project.write(edited)?;
    project.build_millis()?;
    project.require_result(3)?;
    Ok(project.federates()?.iter().filter(|&(name, time)| before.get(name) != Some(time)).count())
}
