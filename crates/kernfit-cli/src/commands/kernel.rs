//! `kernfit kernel`

use crate::session::Session;
use clap::{Args, Subcommand, ValueHint};
use kernfit::text::{counted, readable};
use kernfit::{Error, FeatureMap, Kernel, KernelFormula, MatrixView, Result, Table};
use kernfit_io::{Input, ReadOptions};
use kernfit_report::Page;
use serde_json::json;
use std::path::{Path, PathBuf};

#[derive(Debug, Args)]
pub struct KernelCommand {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// Print a kernel's value for two rows; by default the Gaussian's
    Eval {
        /// The first row, such as 2,1
        #[arg(value_parser = Numbers::parse, allow_hyphen_values = true)]
        x: Numbers,
        /// The second row
        #[arg(value_parser = Numbers::parse, allow_hyphen_values = true)]
        y: Numbers,
        #[command(flatten)]
        formula: Formula,
    },
    /// Print the explicit features of a polynomial kernel, as CSV with a column for each term
    Features {
        /// One row, such as 2,1; or a table, or - for standard input
        #[arg(allow_hyphen_values = true, value_hint = ValueHint::FilePath)]
        data: PathBuf,
        #[command(flatten)]
        formula: Formula,
        #[command(flatten)]
        table: Columns,
    },
    /// Say whether a kernel's matrix is symmetric and positive semi-definite
    Check {
        /// The rows to try --kernel on or, without that flag, the matrix itself; - for standard input
        #[arg(value_hint = ValueHint::FilePath)]
        data: PathBuf,
        #[command(flatten)]
        formula: Formula,
        #[command(flatten)]
        table: Columns,
    },
}

#[derive(Debug, Clone)]
struct Numbers(Vec<f64>);

impl Numbers {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let numbers: Result<_, _> = text.split(',').map(|number| number.trim().parse()).collect();
        numbers.map(Self).map_err(|_| "give numbers with commas between them, such as 2,1")
    }

    /// The numbers as a table of one row, which messages say is in `argument`.
    fn row(&self, argument: &str) -> Result<Table<'_>> {
        let names = (1..=self.0.len()).map(|j| format!("x{j}")).collect();
        let origin = kernfit::Origin { file: Some(argument.into()), first_row: 1 };
        Table::from(MatrixView::from_column(&self.0).transposed())
            .with_origin(origin)
            .with_names(names)
    }
}

#[derive(Debug, Args)]
struct Formula {
    /// gaussian (also rbf), laplace, matern32, matern52, linear or polynomial
    #[arg(long, value_name = "NAME", value_parser = |name: &str| serde_json::from_value::<Kernel>(name.into()))]
    kernel: Option<Kernel>,
    /// A distance kernel's bandwidth, or one for each column in turn [default: 1]
    #[arg(long, value_parser = Numbers::parse, allow_negative_numbers = true)]
    bandwidth: Option<Numbers>,
    /// The Gaussian kernel's 1/(2 bandwidth²), or the polynomial kernel's multiplier
    #[arg(long, allow_negative_numbers = true)]
    gamma: Option<f64>,
    /// The polynomial kernel's degree [default: 2]
    #[arg(long)]
    degree: Option<u32>,
    /// What the polynomial kernel adds to the dot product [default: 1]
    #[arg(long, allow_negative_numbers = true)]
    coef0: Option<f64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Formula {
    fn or(&self, usual: Kernel) -> KernelFormula {
        let formula = KernelFormula::new(self.kernel.unwrap_or(usual));
        let formula =
            self.bandwidth.iter().fold(formula, |formula, each| formula.bandwidth(each.0.clone()));
        let formula = self.gamma.into_iter().fold(formula, KernelFormula::gamma);
        let formula = self.degree.into_iter().fold(formula, KernelFormula::degree);
        self.coef0.into_iter().fold(formula, KernelFormula::coef0)
    }
}

#[derive(Debug, Args)]
struct Columns {
    /// The table's columns to use [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    features: Option<Vec<String>>,
    #[command(flatten)]
    reading: ReadOptions,
}

impl Columns {
    fn read(&self, data: &Path, session: &Session) -> Result<Table<'static>> {
        let options = ReadOptions { first_row: 1, ..self.reading.clone() };
        let reading =
            kernfit_io::read_table(&Input::from_argument(data), &options, &session.context)?;
        session.console.notes(&reading.notes);
        let Some(names) = &self.features else { return Ok(reading.table) };
        let (table, positions) = (&reading.table, reading.table.positions(names)?);
        let chosen = table.select(&positions).select_rows(&(0..table.rows()).collect::<Vec<_>>());
        Ok(chosen.with_origin(table.origin().clone()))
    }
}

impl KernelCommand {
    pub fn run(&self, session: &Session) -> Result<()> {
        match &self.action {
            Action::Eval { x, y, formula } => {
                let value = formula.or(Kernel::Gaussian).gram(
                    x.row("X")?,
                    y.row("Y")?,
                    &session.context,
                )?[(0, 0)];
                if formula.json {
                    return session.console.json(&json!({"value": value}));
                }
                let shortest = if (1e-5..1e16).contains(&value.abs()) || value == 0.0 {
                    format!("{value}\n")
                } else {
                    format!("{value:e}\n")
                };
                session.console.bytes(shortest.as_bytes())
            }
            Action::Features { data, formula, table } => features(data, formula, table, session),
            Action::Check { data, formula, table } => {
                check(&table.read(data, session)?, formula, session)
            }
        }
    }
}

fn features(data: &Path, formula: &Formula, columns: &Columns, session: &Session) -> Result<()> {
    let typed = data.to_str().filter(|_| !data.exists()).and_then(|text| Numbers::parse(text).ok());
    let table = match &typed {
        Some(numbers) => numbers.row("DATA")?,
        None => columns.read(data, session)?,
    };
    let FeatureMap { terms, coefficients, values, .. } =
        formula.or(Kernel::Polynomial).features(table, &session.context)?;
    if formula.json {
        let values: Vec<&[f64]> = (0..values.rows()).map(|i| values.row(i)).collect();
        return session
            .console
            .json(&json!({"terms": terms, "coefficients": coefficients, "values": values}));
    }
    let named = Table::from(&values).with_names(terms).map_err(|error| {
        Error::data(error.message())
            .with_help("rename the columns whose names read as terms, or pass --json")
    })?;
    session.console.csv(&named, true)
}

fn check(table: &Table<'_>, formula: &Formula, session: &Session) -> Result<()> {
    let found = formula.or(Kernel::Precomputed).check(table, &session.context)?;
    if formula.json {
        return session.console.json(&found);
    }
    let answer = |is_so: bool| if is_so { "yes" } else { "no" }.to_owned();
    let facts = [
        ("Symmetric", answer(found.symmetric)),
        ("Positive semi-definite", answer(found.positive_semidefinite)),
        ("Smallest eigenvalue", readable(found.smallest_eigenvalue)),
        ("Largest eigenvalue", readable(found.largest_eigenvalue)),
    ];
    let verdict = if found.valid { "A valid" } else { "Not a valid" };
    let page = Page::new(format!("{verdict} kernel matrix, of {}", counted(table.rows(), "row")));
    session.console.page(&page.facts(facts.map(|(name, value)| (name.to_owned(), value))))
}
