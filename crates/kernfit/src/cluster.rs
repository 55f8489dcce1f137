//! Fitting and predicting on rows that lie on several machines. The caller moves the bytes, and
//! schedules and repeats the work; `kernfit.dask` leaves that to Dask.
//!
//! A model is fitted on [`Partitions`] by the same code as on any other source. Each of its passes
//! over the rows goes out as a request, which every partition [`absorb`]s; the replies [`merge`] in
//! any tree that keeps their order. A model that stores its rows leaves them in [`Shard`]s.
//!
//! ```
//! use kernfit::cluster::{self, Partitions};
//! use kernfit::{Context, Dataset, Estimator, LinearRegression};
//!
//! let parts = [Dataset::new(&[1.0, 2.0], &[3.0, 5.0])?, Dataset::new(&[4.0], &[9.0])?];
//! let context = Context::new();
//! let run = |request: &[u8]| {
//!     let [first, second] = parts.each_ref().map(|part| cluster::absorb(request, part, &context));
//!     cluster::merge(&[&first?, &second?], &context)
//! };
//! let source = Partitions::new(parts[0].select_rows(&[]), &run);
//! let model = LinearRegression::new().fit_with(&source, &context)?;
//! assert!((model.predict(&[3.0])?[0] - 7.0).abs() < 1e-12);
//! # Ok::<(), kernfit::Error>(())
//! ```

pub use crate::base::partitions::Partitions;
pub use crate::estimator::spread::shard::{Shard, merge_findings, predictions, queries};

use crate::base::context::Context;
use crate::base::dataset::Dataset;
use crate::base::error::{Error, Result};
use crate::base::partitions::Message;
use crate::base::wire::{decode, encode, unreadable};
use crate::estimator::kernel_system::sample::Draw;
use crate::estimator::linear::least_squares::{Products, Refinement};
use crate::estimator::linear::leave_one_out::{Fingerprints, Scoring};
use crate::estimator::linear::robust::Sandwich;
use crate::models::descent::Gradient;
use crate::models::polynomial::ColumnValues;
use crate::prepare::census::Censuses;
use crate::prepare::options::Common;
use crate::prepare::pass::{Glance, Pass};
use crate::prepare::schema::Schema;
use crate::prepare::training::{Statistics, Training};
use crate::solvers::kernel_system::nystrom::Landmarks;
use serde::Serialize;
use serde::de::DeserializeOwned;

static HANDLERS: &[Handler] = &[
    Handler::CENSUS,
    Handler::of::<Glance>(),
    Handler::of::<Products>(),
    Handler::of::<Refinement>(),
    Handler::of::<Fingerprints>(),
    Handler::of::<Scoring>(),
    Handler::of::<Sandwich>(),
    Handler::of::<ColumnValues>(),
    Handler::of::<Gradient>(),
    Handler::of::<Draw>(),
    Handler::of::<Landmarks>(),
];

/// One partition's reply to `request`. A fault in `rows` is part of the reply.
pub fn absorb(request: &[u8], rows: &Dataset<'_>, context: &Context) -> Result<Vec<u8>> {
    let request = Message::read(request)?;
    let handler = Handler::find(request.pass)?;
    Message::write(handler.name, (handler.absorb)(request.body()?, rows, context))
}

/// One reply in place of `replies`, which are of consecutive partitions, to the same request.
pub fn merge(replies: &[&[u8]], context: &Context) -> Result<Vec<u8>> {
    let replies: Vec<_> =
        replies.iter().map(|reply| Message::read(reply)).collect::<Result<_>>()?;
    let first = replies.first().ok_or_else(|| Error::data("the data has no partitions"))?;
    let handler = Handler::find(first.pass)?;
    let bodies = replies.iter().map(Message::body).collect::<Result<Vec<_>>>();
    Message::write(handler.name, bodies.and_then(|bodies| (handler.merge)(&bodies, context)))
}

type Body = Result<Vec<u8>>;

/// One kind of pass, on the bodies of messages.
struct Handler {
    name: &'static str,
    absorb: fn(&[u8], &Dataset<'_>, &Context) -> Body,
    merge: fn(&[&[u8]], &Context) -> Body,
}

impl Handler {
    /// It comes before the encoding is agreed, so it reads cells where the others read blocks.
    const CENSUS: Self = Self {
        name: Censuses::NAME,
        absorb: |request, rows, context| {
            let (schema, drop_incomplete) = decode(request)?;
            encode(&Censuses::of(rows, &schema, drop_incomplete, context)?)
        },
        merge: |replies, _| merge_all(replies, Censuses::merge),
    };

    const fn of<P: Pass>() -> Self {
        Self {
            name: P::NAME,
            absorb: |request, rows, context| {
                let (schema, is_first, pass): (Schema, bool, P) = decode(request)?;
                let options = Common::default();
                let training = Training::of_part(rows, &schema, &options, context, is_first);
                encode(&training.reduce_here(&pass)?)
            },
            merge: |replies, context| {
                merge_all(replies, |total: &mut (P::Sums, Statistics), later| {
                    P::merge(&mut total.0, later.0, context);
                    total.1.merge(later.1);
                })
            },
        }
    }

    fn find(name: &str) -> Result<&'static Self> {
        let found = HANDLERS.iter().find(|handler| handler.name == name);
        found.ok_or_else(|| unreadable(format_args!("there is no pass {name:?}")))
    }
}

fn merge_all<T: Serialize + DeserializeOwned>(
    replies: &[&[u8]],
    merge: impl Fn(&mut T, T),
) -> Result<Vec<u8>> {
    let mut total = decode(replies[0])?;
    for reply in &replies[1..] {
        merge(&mut total, decode(reply)?);
    }
    encode(&total)
}
