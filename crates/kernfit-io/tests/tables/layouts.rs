//! Finding the table, without taking data for anything else.

use crate::support::*;
use kernfit_io::ReadOptions;

#[test]
fn headers_and_their_absence() {
    #[rustfmt::skip]
    let files = [
        ("1,2\n2,4\n", "NN x0,x1\n1,2\n2,4\n"),
        ("0,1\n1,3\n", "NN x0,x1\n0,1\n1,3\n"),
        ("M,0.5,15\nF,0.3,7\n", "CNN x0,x1,x2\nM,0.5,15\nF,0.3,7\n"),
        ("NA,,3\n1,2,4\n5,6,7\n", "NNN x0,x1,x2\n,,3\n1,2,4\n5,6,7\n"),
        ("My data\n1,2,3\n4,5,6\n", "NNN x0,x1,x2\n1,2,3\n4,5,6\n"),
        ("1,5;2,5\n3,5;4,5\n", "NN x0,x1\n1.5,2.5\n3.5,4.5\n"),
        ("a;b\nx, y;1,5\nz, w;2,5\n", "CN a,b\n\"x, y\",1.5\n\"z, w\",2.5\n"),
        ("a, m\tb, s\n1,5\t2\n3,5\t4\n", "NN \"a, m\",\"b, s\"\n1.5,2\n3.5,4\n"),
        ("a,b\n1,x;y\n2,z;w\n", "NC a,b\n1,\"x;y\"\n2,\"z;w\"\n"),
        ("a,b\n1,2|3\n2,4|5\n", "NC a,b\n1,2|3\n2,4|5\n"),
        (",a\nEly,1\nEly,2\nEly,3\n", "CN x0,a\nEly,1\nEly,2\nEly,3\n"),
        ("0,1,2\n5,3,1\n", "NNN 0,1,2\n5,3,1\n"),
        ("land,2019,2020\nA,5,3\n", "CNN land,2019,2020\nA,5,3\n"),
        ("a,b\n", "NN a,b\n"),
        ("a,b\nx,y\n", "CC a,b\nx,y\n"),
        ("Title\na,b,c\nx,y,z\nx,y,z\n", "CCC a,b,c\nx,y,z\nx,y,z\n"),
        (" a ,a,a_2,,\"b\nc\"\n1,2,3,4,5\n", "NNNNN a,a_3,a_2,x3,b c\n1,2,3,4,5\n"),
        ("#,a\n1,2\n", "NN #,a\n1,2\n"),
        ("# x y\n1.5 2\n3 4\n", "NN x,y\n1.5,2\n3,4\n"),
        ("x y\n1 200\n2 250\n", "NN x,y\n1,200\n2,250\n"),
        (",a\n2020-01-01,2\n", "DN x0,a\n2020-01-01,2\n"),
        ("a,b,c\n1,2\n3,4,5\n", "NNN a,b,c\n1,2,\n3,4,5\n"),
        ("a,b\n5\" nail,1\n\"x\"\"y\nz\",2\n", "CN a,b\n\"5\"\" nail\",1\n\"x\"\"y\nz\",2\n"),
    ];
    for (text, expected) in files {
        assert_eq!(shown(&read(text).table), expected, "{text:?}");
    }
}

#[test]
fn tables_of_one_column() {
    #[rustfmt::skip]
    let files = [
        ("size\n1\n\n\"\"\n2\n\n", "N size\n1\n\"\"\n\"\"\n2\n"),
        ("size\n1,5\n2\n", "N size\n1.5\n2\n"),
        ("size\n1 200\n2 500\n", "N size\n1200\n2500\n"),
        ("sale price\n1\n2\n", "N sale price\n1\n2\n"),
        ("sold on day\n31 Jan 2020\n", "D sold on day\n2020-01-31\n"),
        ("home town\nNew York\nSan Jose\n", "C home town\nNew York\nSan Jose\n"),
    ];
    for (text, expected) in files {
        assert_eq!(shown(&read(text).table), expected, "{text:?}");
    }
}

#[test]
fn data_is_not_taken_for_a_header_or_a_footer() {
    assert_has(&error("name,price\nA,call us\nB,5\nC,6\n", &options()), &["row 1", "call us"]);
    assert_has(&error("1,2,oops\n4,5,6\n7,8,9\n", &options()), &["row 1", "oops"]);
    assert_has(&error("x,y\n1,2\n3,4\ncall us,5\n", &options()), &["row 3"]);
    for last in ["Total,7,3", "Zimbabwe,,", ",7,3", "Mean Girls,7,3"] {
        assert_eq!(
            read(format!("firm,a,b\nShell,5,9\nBP,6,9\nEni,8,9\n{last}\n")).table.rows(),
            4,
            "{last}"
        );
    }
    assert_eq!(read("a,b\n1,\"x\n\nTotal\"\n").table.rows(), 1);
    assert_eq!(read("year,a\n2019,1\n2020,2\nTotal,9\n").table.rows(), 2);
}

#[test]
fn options_overrule_the_guesses() {
    let text = "a,b\nx,1\ny,2\nTotal,3\n";
    let with = |text: &str, options: ReadOptions| csv(&try_read(text, &options).unwrap().table);
    assert_eq!(with(text, ReadOptions { skip_footer: Some(0), ..options() }), text);
    assert_eq!(with(text, ReadOptions { skip_footer: Some(2), ..options() }), "a,b\nx,1\n");
    assert_eq!(
        with(text, ReadOptions { skip_rows: Some(1), header: true, ..options() }),
        "x,1\ny,2\nTotal,3\n"
    );
    assert_eq!(
        with("a,b\nx,y\n", ReadOptions { no_header: true, ..options() }),
        "x0,x1\na,b\nx,y\n"
    );
    assert_eq!(
        with("a:b\nx:1\n", ReadOptions { delimiter: Some(":".into()), ..options() }),
        "a,b\nx,1\n"
    );
    let asking = |name: &str| ReadOptions { only: Some(vec![name.into()]), ..options() };
    assert_eq!(with("land,2020\nA,5\n", asking("2020")), "2020\n5\n");
    assert_eq!(with("Station,5\n\nname,v\nA,1\nB,2\nC,3\n", asking("v")), "v\n1\n2\n3\n");
    assert_eq!(with(",a\nr,1\n", asking("x0")), "x0\nr\n");
}

#[test]
fn broken_rows_are_named() {
    #[rustfmt::skip]
    let files: [(&[u8], &[&str]); 8] = [
        (b"", &["is empty"]),
        (b"a,b\n1,2\n3,4,5\n6,7\n", &["row 2", "3 cells", "2 columns"]),
        (b"x,y\n1,2,5\n2,3,5\n", &["row 1", "3 cells"]),
        (b"a,b\n1,x\n2,\"y\n3,z\n", &["row 2", "quote"]),
        (b"a,b\n1,\"y\n2,z\n3,\"w\"\n", &["row 1", "quote"]),
        (b"\"a,b\n1,2\n", &["header", "quote"]),
        (b"a   b  c\n1   2  3\n4      6\n7   8  9\n1   2  3\n5   5  5\n", &["row 2", "2 cells"]),
        (b"\xef\xbb\xbfa,b\n1,x\n2,\xe9\n", &["row 2", "UTF-8"]),
    ];
    for (text, parts) in files {
        assert_has(&error(text, &options()), parts);
    }
    assert!(!error("a,b\n1,2\n3,\u{1b}[2J\n", &options()).contains('\u{1b}'));
}
