//! Draws each ratio that has a goal, on a logarithmic axis.

use std::path::Path;

use anyhow::{Result, ensure};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::figure::{Comparison, Figure};
use crate::table::number;

const WIDTH: u32 = 1160;
const LABEL_WIDTH: u32 = 560;
const ROW_HEIGHT: u32 = 30;
const MET: RGBColor = RGBColor(0, 114, 178);
const MISSED: RGBColor = RGBColor(213, 94, 0);
const GRID: RGBColor = RGBColor(225, 225, 225);
const FONT: (&str, u32) = ("sans-serif", 16);
const KEY: &str = "Ratio to the baseline: median and range, blue if it meets the goal (black bar)";

pub fn draw(figures: &[Figure], file: &Path) -> Result<()> {
    let rows: Vec<(&Figure, &Comparison, (&str, f64))> = figures
        .iter()
        .filter_map(|figure| Some((figure, figure.comparison.as_ref()?, figure.goal?.parts())))
        .collect();
    ensure!(!rows.is_empty(), "none of these figures has a ratio with a goal, so there is no plot");
    let ends = || rows.iter().flat_map(|(_, it, goal)| [it.ratios.min(), it.ratios.max(), goal.1]);
    let ratios = ends().fold(1.0, f64::min) / 2.0..ends().fold(1.0, f64::max) * 2.0;

    let height = ROW_HEIGHT * rows.len() as u32 + 80;
    let area = SVGBackend::new(file, (WIDTH, height)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .margin(15)
        .x_label_area_size(50)
        .y_label_area_size(LABEL_WIDTH)
        .build_cartesian_2d(ratios.clone().log_scale(), -(rows.len() as f64)..0.0)?;
    chart
        .configure_mesh()
        .disable_y_mesh()
        .disable_y_axis()
        .light_line_style(TRANSPARENT)
        .bold_line_style(GRID)
        .label_style(FONT)
        .x_label_formatter(&|ratio| format!("{}x", number(*ratio)))
        .x_desc(KEY)
        .draw()?;

    let (plot, label_style) = (chart.plotting_area(), TextStyle::from(FONT));
    let label_style = label_style.pos(Pos::new(HPos::Right, VPos::Center));
    for (index, &(figure, Comparison { baseline, ratios: measured }, (sign, goal))) in
        rows.iter().enumerate()
    {
        let y = -(index as f64) - 0.5;
        let colour = if figure.meets_goal() == Some(true) { MET } else { MISSED };
        let across = |from, to, style| PathElement::new([(from, y), (to, y)], style);
        plot.draw(&across(ratios.start, ratios.end, GRID.stroke_width(1)))?;
        plot.draw(&PathElement::new([(goal, y - 0.35), (goal, y + 0.35)], BLACK.stroke_width(3)))?;
        plot.draw(&across(measured.min(), measured.max(), colour.stroke_width(3)))?;
        plot.draw(&Circle::new((measured.median(), y), 5, colour.filled()))?;
        let (left, middle) = chart.backend_coord(&(ratios.start, y));
        let label = format!("{} vs {baseline}, {sign} {}x", figure.name, number(goal));
        area.draw_text(&label, &label_style, (left - 10, middle))?;
    }
    Ok(area.present()?)
}
