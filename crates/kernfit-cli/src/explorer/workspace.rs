//! Answers each of the page's requests, and remembers the tables and the latest fits.

use super::recipe::Recipe;
use super::server::MOST_UPLOADED;
use super::sheets::{Sheet, examples};
use super::{fitting, lessons};
use kernfit::{Context, Error, Model, Result, Task, Validation, catalogue};
use kernfit_report::{Kind, Plot};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Two models on show, and the two before them.
const KEPT_FITS: usize = 4;

/// Uploads beyond this many push out the oldest.
const KEPT_UPLOADS: usize = 3;

pub enum Answer {
    Json(Value),
    File(Vec<u8>),
}

pub struct Workspace {
    /// By id. The first `permanent` are the command's table and the examples.
    sheets: Mutex<Vec<Option<Arc<Sheet>>>>,
    permanent: usize,
    penguins: Arc<Sheet>,
    fits: Mutex<VecDeque<Fit>>,
}

struct Fit {
    recipe: Recipe,
    assessed: bool,
    model: Arc<Model>,
}

#[derive(Deserialize)]
struct Drawing {
    recipe: Recipe,
    rival: Option<Recipe>,
    /// Whether to measure the error on new rows, which takes several more fits.
    assess: bool,
    kind: String,
    theme: String,
}

#[derive(Deserialize)]
struct Query {
    recipe: Recipe,
    at: Vec<f64>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body)
        .map_err(|cause| Error::parameter(format!("cannot read the request: {cause}")))
}

impl Workspace {
    pub fn new(own: Option<Sheet>, context: &Context) -> Result<Self> {
        let [houses, wave, penguins] = examples(context)?.map(Arc::new);
        let all = own.map(Arc::new).into_iter().chain([houses, wave, penguins.clone()]);
        let sheets: Vec<_> = all.map(Some).collect();
        Ok(Self {
            permanent: sheets.len(),
            sheets: sheets.into(),
            penguins,
            fits: Mutex::default(),
        })
    }

    pub fn answer(&self, action: &str, body: &[u8], context: &Context) -> Result<Answer> {
        let value = match action {
            "start" => self.start(),
            "upload" => self.upload(body, context)?,
            "fit" => self.draw(&parse(body)?, context)?,
            "explain" => {
                let Query { recipe, at } = parse(body)?;
                fitting::reasons(
                    &*self.fit(&recipe, false, context)?,
                    &*self.sheet(recipe.sheet)?,
                    &at,
                    context,
                )?
            }
            "model" => return self.fit(&parse(body)?, true, context)?.to_bytes().map(Answer::File),
            "rings" => lessons::rings(&parse(body)?, context)?,
            "descent" => lessons::descent(&parse(body)?, self.penguins.table(), context)?,
            _ => return Err(Error::parameter("there is no such request")),
        };
        Ok(Answer::Json(value))
    }

    fn start(&self) -> Value {
        let sheets = lock(&self.sheets).clone();
        let described =
            sheets.iter().enumerate().filter_map(|(id, sheet)| Some(sheet.as_ref()?.describe(id)));
        json!({ "models": fitting::models(), "sheets": described.collect::<Vec<_>>(), "limit": MOST_UPLOADED })
    }

    /// `body` is the file's name, a NUL, and its contents.
    fn upload(&self, body: &[u8], context: &Context) -> Result<Value> {
        let end = body.iter().take(1024).position(|&byte| byte == 0);
        let end = end.ok_or_else(|| Error::parameter("the upload has no name"))?;
        let sheet = Arc::new(Sheet::from_bytes(
            &body[end + 1..],
            &String::from_utf8_lossy(&body[..end]),
            context,
        )?);
        let mut sheets = lock(&self.sheets);
        let id = sheets.len();
        sheets.push(Some(sheet.clone()));
        if id >= self.permanent + KEPT_UPLOADS {
            sheets[id - KEPT_UPLOADS] = None;
        }
        Ok(sheet.describe(id))
    }

    fn sheet(&self, id: usize) -> Result<Arc<Sheet>> {
        let sheet = lock(&self.sheets).get(id).cloned().flatten();
        sheet.ok_or_else(|| {
            Error::data("this table is no longer held").with_help("open its file again")
        })
    }

    /// The model of `recipe`. One that is already assessed serves either way.
    fn fit(&self, recipe: &Recipe, assessed: bool, context: &Context) -> Result<Arc<Model>> {
        let known = lock(&self.fits)
            .iter()
            .find(|fit| fit.recipe == *recipe && fit.assessed >= assessed)
            .map(|fit| fit.model.clone());
        if let Some(model) = known {
            self.remember(recipe, model.metrics().get("cv_rows").is_some() || assessed, &model);
            return Ok(model);
        }
        let sheet = self.sheet(recipe.sheet)?;
        let data = fitting::dataset(recipe, &sheet, false)?;
        let estimator = catalogue::find(&recipe.model)?.estimator(recipe.parameters.clone())?;
        let model = Arc::new(if assessed {
            let plain = Model::clone(&*self.fit(recipe, false, context)?);
            kernfit::assess(plain, &*estimator, &data, &Validation::default(), context)?
        } else {
            sheet.reading.habits.attach_to(estimator.fit_with(&data, context)?)
        });
        self.remember(recipe, assessed, &model);
        Ok(model)
    }

    fn remember(&self, recipe: &Recipe, assessed: bool, model: &Arc<Model>) {
        let mut fits = lock(&self.fits);
        fits.retain(|fit| fit.recipe != *recipe);
        fits.push_front(Fit { recipe: recipe.clone(), assessed, model: model.clone() });
        fits.truncate(KEPT_FITS);
    }

    fn draw(&self, asked: &Drawing, context: &Context) -> Result<Value> {
        let Drawing { recipe, assess, .. } = asked;
        let (sheet, model) = (self.sheet(recipe.sheet)?, self.fit(recipe, *assess, context)?);
        let rival =
            asked.rival.as_ref().map(|rival| self.fit(rival, *assess, context)).transpose()?;
        let data = fitting::dataset(recipe, &sheet, true)?;
        let (kind, kinds) = (asked.kind.parse()?, Plot::new(&model, &data, context).kinds());
        let kind = if kinds.contains(&kind) { kind } else { Kind::Fit };
        let models = || std::iter::once(&model).chain(&rival);
        let overlays = matches!(kind, Kind::Fit | Kind::Effects)
            && models().all(|model| model.declaration().task == Task::Regression);
        let plot = Plot::new(&model, &data, context).against(rival.as_deref().filter(|_| overlays));
        let picture = plot.steady().draw(kind)?;
        let frame = picture.frame().map(|frame| {
            let columns = model.features();
            let axes = columns.iter().map(|column| json!({ "name": column.name, "date": column.kind == kernfit::ColumnKind::Date }));
            json!({ "pixels": frame.pixels, "values": frame.values, "columns": axes.collect::<Vec<_>>() })
        });
        Ok(json!({
            "svg": picture.to_svg(asked.theme.parse()?),
            "frame": frame,
            "kind": kind.name(),
            "kinds": kinds.into_iter().map(Kind::name).collect::<Vec<_>>(),
            "outcomes": models().map(|model| fitting::outcome(model)).collect::<Vec<_>>(),
            "shell": recipe.shell(&sheet, model.declaration()),
            "python": recipe.python(&sheet, model.declaration()),
        }))
    }
}
