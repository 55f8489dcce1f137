//! Plots of a fitted model.

use crate::input::Input;
use crate::model::Model;
use crate::running::{Resources, exception};
use kernfit::Dataset;
use kernfit_report::{Format, Plot, Theme};
use pyo3::prelude::*;
use std::path::PathBuf;

#[pyclass(frozen, module = "kernfit._native")]
pub struct Picture(kernfit_report::Picture, Theme);

#[pyfunction]
pub fn plot<'py>(
    py: Python<'py>,
    model: &Model,
    rows: (Input<'py>, Option<Input<'py>>, Option<Input<'py>>),
    kind: &str,
    theme: &str,
    resources: Resources<'py>,
) -> PyResult<Picture> {
    let (kind, theme) = (kind.parse().map_err(exception)?, theme.parse().map_err(exception)?);
    let (features, targets, weights) = rows;
    let weights = weights.as_ref().map(Input::table).transpose()?;
    let mut data = match &targets {
        Some(targets) => Dataset::new(features.table()?, targets.table()?).map_err(exception)?,
        None => Dataset::without_target(features.table()?),
    };
    if let Some(weights) = &weights {
        data = data.with_weights(weights.column(0)).map_err(exception)?;
    }
    let picture = resources.run(py, |context| Plot::new(&model.0, &data, context).draw(kind))?;
    Ok(Picture(picture, theme))
}

#[pymethods]
impl Picture {
    #[getter]
    fn title(&self) -> &str {
        self.0.title()
    }

    fn svg(&self) -> String {
        self.0.to_svg(self.1)
    }

    fn png(&self, py: Python<'_>) -> Vec<u8> {
        py.detach(|| self.0.to_png(self.1))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        Resources::default().run(py, |_| {
            let contents = Format::of(&path)?.write(&self.0, self.1);
            kernfit::write_atomically(&path, |file| file.write_all(&contents))
        })
    }
}
