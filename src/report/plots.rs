//! Curves and bars as SVG, in colours and dashes that survive colour blindness and grey print.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::metrics::mean_and_deviation;

pub const FIGURE: (u32, u32) = (760, 450);
pub const SMALL: (u32, u32) = (420, 260);
const FONT: &str = "Helvetica, Arial, sans-serif";
/// Okabe and Ito's palette.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(0, 0, 0),
    RGBColor(86, 180, 233),
];
const GRID: RGBColor = RGBColor(228, 228, 228);
const LONGEST_LABEL: usize = 40;

pub struct Curve {
    pub name: String,
    /// The mean and the deviation at each epoch from 1.
    pub points: Vec<(f64, f64)>,
}

impl Curve {
    pub fn over_seeds(name: String, by_seed: &[Vec<f64>]) -> Self {
        let epochs = by_seed.iter().map(Vec::len).min().unwrap_or(0);
        let at = |epoch| mean_and_deviation(&Vec::from_iter(by_seed.iter().map(|values: &Vec<f64>| values[epoch])));
        Self { name, points: (0..epochs).map(at).collect() }
    }
}

fn svg(size: (u32, u32), draw: impl FnOnce(&DrawingArea<SVGBackend, Shift>) -> Result<()>) -> Result<String> {
    let mut text = String::new();
    {
        let area = SVGBackend::with_string(&mut text, size).into_drawing_area();
        area.fill(&WHITE)?;
        draw(&area)?;
        area.present()?;
    }
    Ok(text)
}

/// Each curve by epoch, with a band of one deviation.
pub fn curves(title: &str, measure: &str, curves: &[Curve], size: (u32, u32)) -> Result<String> {
    let text: i32 = if size == FIGURE { 19 } else { 15 };
    let edges = || {
        curves.iter().flat_map(|curve| &curve.points).flat_map(|(mean, deviation)| [mean - deviation, mean + deviation])
    };
    let (low, high) = (edges().fold(f64::INFINITY, f64::min), edges().fold(f64::NEG_INFINITY, f64::max));
    let margin = ((high - low) * 0.04).max(1e-3);
    let epochs = curves.iter().map(|curve| curve.points.len()).max().unwrap_or(0).max(2);
    // The key stands under the plot, where it hides no curve.
    let longest = curves.iter().map(|curve| curve.name.chars().count() as i32).max().unwrap_or(0);
    let (indent, cell) = (4 * text + 8, (longest * text / 2 + 48, text + 6));
    let columns = ((size.0 as i32 - indent) / cell.0).max(1) as usize;
    let key_height = curves.len().div_ceil(columns) as u32 * cell.1 as u32 + 6;
    svg((size.0, size.1 + key_height), |area| {
        let (plot, key) = area.split_vertically(size.1);
        let mut frame = ChartBuilder::on(&plot);
        if !title.is_empty() {
            frame.caption(title, (FONT, text + 2));
        }
        frame.margin(14).x_label_area_size(2 * text + 6).y_label_area_size(4 * text - 6);
        // With no light lines, plotters never finishes choosing the ticks of an axis of integers.
        let mut chart = frame.build_cartesian_2d(1.0..epochs as f64, low - margin..high + margin)?;
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0).bold_line_style(GRID).disable_x_mesh().x_labels(epochs.min(8)).y_labels(8);
        mesh.x_label_formatter(&|epoch| format!("{epoch:.0}"));
        mesh.label_style((FONT, text - 2)).axis_desc_style((FONT, text)).x_desc("Epoch").y_desc(measure).draw()?;
        for (number, curve) in curves.iter().enumerate() {
            let colour = COLOURS[number % COLOURS.len()];
            let at = |side: f64| {
                curve
                    .points
                    .iter()
                    .enumerate()
                    .map(move |(epoch, (mean, deviation))| (epoch as f64 + 1.0, mean + side * deviation))
            };
            chart.draw_series([Polygon::new(Vec::from_iter(at(1.0).chain(at(-1.0).rev())), colour.mix(0.18))])?;
            let (dash, gap) = [(1000, 0), (9, 5), (2, 4)][number % 3];
            let line = colour.stroke_width(2);
            match gap {
                0 => chart.draw_series(LineSeries::new(at(0.0), line))?,
                _ => chart.draw_series(DashedLineSeries::new(at(0.0), dash, gap, line))?,
            };
            let (x, y) = (indent + (number % columns) as i32 * cell.0, (number / columns) as i32 * cell.1 + cell.1 / 2);
            key.draw(&DashedPathElement::new([(x, y), (x + 24, y)], dash, gap, line))?;
            let style = TextStyle::from((FONT, text - 2)).pos(Pos::new(HPos::Left, VPos::Center));
            key.draw_text(&curve.name, &style, (x + 32, y))?;
        }
        Ok(())
    })
}

pub struct Bars {
    pub title: String,
    pub bars: Vec<(String, f64)>,
    /// A last bar, in grey, for all that is not shown.
    pub rest: Option<(String, f64)>,
}

/// Panels of horizontal bars, side by side.
pub fn bars(panels: &[Bars], measure: &str) -> Result<String> {
    let shorten = |name: &str| match name.char_indices().nth(LONGEST_LABEL) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name.to_owned(),
    };
    let places = panels.iter().map(|panel| panel.bars.len() + panel.rest.iter().len()).max().unwrap_or(1);
    svg((560 * panels.len() as u32, 100 + 24 * places as u32), |area| {
        for (panel, area) in panels.iter().zip(area.split_evenly((1, panels.len()))) {
            let bars =
                Vec::from_iter(panel.bars.iter().chain(&panel.rest).map(|(name, value)| (shorten(name), *value)));
            let widest = bars.iter().map(|(name, _)| name.chars().count() as u32).max().unwrap_or(0);
            let longest = bars.iter().map(|bar| bar.1).fold(0.0, f64::max);
            let mut frame = ChartBuilder::on(&area);
            frame
                .caption(&panel.title, (FONT, 20))
                .margin(14)
                .x_label_area_size(44)
                .y_label_area_size(13 * widest / 2 + 16);
            let mut chart = frame.build_cartesian_2d(0.0..1.16 * longest, places as f64..0.0)?;
            let mut mesh = chart.configure_mesh();
            mesh.max_light_lines(0).bold_line_style(GRID).disable_y_mesh().y_labels(0).x_labels(6).x_desc(measure);
            mesh.x_label_formatter(&|value| format!("{value}"))
                .label_style((FONT, 16))
                .axis_desc_style((FONT, 18))
                .draw()?;
            let text = |side| TextStyle::from((FONT, 16)).pos(Pos::new(side, VPos::Center));
            for (place, (name, value)) in bars.iter().enumerate() {
                let (colour, middle) =
                    (if place < panel.bars.len() { COLOURS[0] } else { RGBColor(160, 160, 160) }, place as f64 + 0.5);
                chart
                    .draw_series([Rectangle::new([(0.0, middle - 0.36), (*value, middle + 0.36)], colour.filled())])?;
                let label = |text: String, at: f64, offset, style| {
                    EmptyElement::at((at, middle)) + Text::new(text, (offset, 0), style)
                };
                chart.draw_series([
                    label(format!("{value:.1}"), *value, 5, text(HPos::Left)),
                    label(name.clone(), 0.0, -8, text(HPos::Right)),
                ])?;
            }
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tick_is_a_whole_epoch_once() {
        for epochs in [1, 2, 3, 7, 10, 300] {
            let flat = Curve { name: "flat".into(), points: vec![(0.25, 0.01); epochs] };
            let picture = curves("", "Loss", &[flat], SMALL).unwrap();
            let ticks = Vec::from_iter(picture.lines().filter_map(|line| line.parse::<usize>().ok()));
            assert!(ticks.len() > 1 && ticks.is_sorted_by(|a, b| a < b), "{epochs}: {ticks:?}");
        }
    }

    #[test]
    fn a_label_stays_text() {
        let picture =
            bars(&[Bars { title: "A & B".into(), bars: vec![("<script>".into(), 100.0)], rest: None }], "%").unwrap();
        assert!(picture.contains("&lt;script&gt;") && picture.contains("A &amp; B") && !picture.contains("<script>"));
    }
}
