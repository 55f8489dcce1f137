//! Public tables as their authors saved them. They are not in the repository.

use crate::support::*;
use kernfit::{Categories, Column, ColumnKind, Context};
use kernfit_io::{Decimal, Input, ReadOptions, Reading, read_table};
use std::path::Path;

fn shared(name: &str, options: &ReadOptions) -> Option<Reading> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data").join(name);
    if !path.exists() {
        println!("skipped: there is no {}", path.display());
        return None;
    }
    Some(read_table(&Input::Path(path), options, &Context::new()).unwrap())
}

#[test]
fn messy_files_give_their_true_counts_and_means() {
    let point = ReadOptions { decimal: Some(Decimal::Point), ..options() };
    #[rustfmt::skip]
    let files = [
        ("ozone_semicolon.csv", options(), 112, "maxO3", 112, 90.3035714286),
        ("ozone_semicolon.csv", options(), 112, "T12", 112, 21.5267857143),
        ("beer_trailing_rows.csv", options(), 365, "Consumo de cerveja (litros)", 365, 25401.3671233),
        ("beer_trailing_rows.csv", point, 365, "Consumo de cerveja (litros)", 365, 25.4013671233),
        ("gistemp_title_row.csv", options(), 143, "J-D", 143, 0.0599300699301),
        ("montreal_bikes_cp1252.csv", options(), 310, "Berri 1", 310, 2985.0483871),
        ("world_2023_currency.csv", options(), 195, "GDP", 193, 477295901400.0),
        ("college_r_rownames.csv", options(), 777, "Outstate", 777, 10440.6692407),
        ("real_estate_taiwan.xlsx", options(), 414, "Y house price of unit area", 414, 37.9801932367),
    ];
    for (name, options, rows, column, count, mean) in files {
        let Some(Reading { table, .. }) = shared(&format!("messy/{name}"), &options) else {
            return;
        };
        let present: Vec<f64> =
            values(&table, column).into_iter().filter(|value| !value.is_nan()).collect();
        assert_eq!((table.rows(), present.len()), (rows, count), "{name}");
        assert!((present.iter().sum::<f64>() / count as f64 / mean - 1.0).abs() < 1e-10, "{name}");
    }
}

#[test]
fn clean_files_need_no_notes() {
    #[rustfmt::skip]
    let files = [
        ("california_housing", 20640, 1), ("diamonds", 53940, 3), ("mcycle", 133, 0), ("engel", 235, 0),
        ("stackloss", 21, 0), ("cps71", 205, 0), ("auto_mpg", 398, 2), ("concrete", 1030, 0),
        ("airfoil", 1503, 0), ("winequality-white", 4898, 0), ("abalone", 4177, 1), ("power_plant", 9568, 0),
        ("bike_hour", 17379, 0), ("ames", 2930, 43), ("protein_casp", 45730, 0), ("penguins", 344, 3),
    ];
    for (name, rows, categories) in files {
        let Some(Reading { table, notes, .. }) = shared(&format!("real/{name}.csv"), &options())
        else {
            return;
        };
        let found =
            (0..table.cols()).filter(|&j| table.column(j).kind() == ColumnKind::Category).count();
        // The penguins' `NA` is a missing label as well as a missing number, which is worth a note.
        let expected = (rows, categories, usize::from(name == "penguins"));
        assert_eq!((table.rows(), found, notes.len()), expected, "{name}: {notes:?}");
    }
}

#[test]
fn cells_mean_what_their_authors_meant() {
    for (name, column, missing) in [("real/ames.csv", "Alley", 0), ("real/penguins.csv", "sex", 11)]
    {
        let Some(Reading { table, .. }) = shared(name, &options()) else { return };
        let Column::Categories(labels) = table.column(table.position(column).unwrap()) else {
            panic!("{column}")
        };
        assert_eq!(
            labels.codes().iter().filter(|&&code| code == Categories::MISSING).count(),
            missing
        );
    }
    for (name, start) in [
        ("real/co2_mauna_loa.csv", "DN date,co2\n1958-03-29,316.1\n"),
        (
            "messy/montreal_bikes_cp1252.csv",
            "DNNNNNNNNN Date,Berri 1,Brébeuf (données non disponibles),",
        ),
    ] {
        let Some(Reading { table, .. }) = shared(name, &options()) else { return };
        assert!(shown(&table).starts_with(start), "{name}");
    }
}
