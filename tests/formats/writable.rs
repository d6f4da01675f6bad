use mr_tools::format::writable::{Writable, print_java_float, push_vint, read_vint};

fn parse(writable: Writable, text: &str) -> Option<Vec<u8>> {
    let mut out = Vec::new();
    writable.parse(text.as_bytes(), &mut out).ok().map(|()| out)
}

#[test]
fn vints_have_hadoops_bytes() {
    let cases: [(i64, &[u8]); 8] = [
        (0, b"\0"),
        (127, b"\x7f"),
        (-112, b"\x90"),
        (128, b"\x8f\x80"),
        (256, b"\x8e\x01\0"),
        (-113, b"\x87\x70"),
        (i64::MAX, b"\x88\x7f\xff\xff\xff\xff\xff\xff\xff"),
        (i64::MIN, b"\x80\x7f\xff\xff\xff\xff\xff\xff\xff"),
    ];
    for (number, bytes) in cases {
        let mut out = Vec::new();
        push_vint(number, &mut out);
        assert_eq!(out, bytes);
        assert_eq!(read_vint(&mut &out[..]).unwrap(), number);
        assert!(read_vint(&mut &out[..out.len() - 1]).is_err());
    }
}

#[test]
fn each_type_prints_what_it_parses_and_checks_its_length() {
    let cases: [(Writable, &str, &[u8]); 14] = [
        (Writable::Text, "é\t", b"\x03\xc3\xa9\t"),
        (Writable::Text, "", b"\0"),
        (Writable::Bytes, "0a ff", b"\0\0\0\x02\x0a\xff"),
        (Writable::Bytes, "", b"\0\0\0\0"),
        (Writable::Byte, "-1", b"\xff"),
        (Writable::Short, "258", b"\x01\x02"),
        (Writable::Int, "-2", b"\xff\xff\xff\xfe"),
        (Writable::Long, "4294967296", b"\0\0\0\x01\0\0\0\0"),
        (Writable::VInt, "128", b"\x8f\x80"),
        (Writable::VLong, "-113", b"\x87\x70"),
        (Writable::Float, "0.1", b"\x3d\xcc\xcc\xcd"),
        (Writable::Double, "-Infinity", b"\xff\xf0\0\0\0\0\0\0"),
        (Writable::Boolean, "true", b"\x01"),
        (Writable::Null, "(null)", b""),
    ];
    for (writable, text, bytes) in cases {
        assert_eq!(parse(writable, text).unwrap(), bytes);
        let mut out = Vec::new();
        writable.print(bytes, &mut out).unwrap();
        assert_eq!(out, text.as_bytes());
        assert!(writable.print(&[bytes, b"\0"].concat(), &mut out).is_err());
        assert_eq!(Writable::from_class(writable.class()), Some(writable));
    }
}

#[test]
fn text_that_does_not_fit_is_refused() {
    let cases = [
        (Writable::Int, "2147483648"),
        (Writable::Int, "1.5"),
        (Writable::Long, ""),
        (Writable::VInt, "2147483648"),
        (Writable::Float, "1e39"),
        (Writable::Double, "1\t2"),
        (Writable::Bytes, "abc"),
        (Writable::Bytes, "no"),
        (Writable::Boolean, "yes"),
        (Writable::Null, "data"),
    ];
    for (writable, text) in cases {
        assert_eq!(parse(writable, text), None, "{text}");
    }
}

#[test]
fn floats_print_as_in_java() {
    let mut out = Vec::new();
    let doubles =
        [1.0, -0.0, 0.001, 0.00099, 9_999_999.0, 1e7, 1.25e10, 5e-324, f64::MAX, f64::NAN];
    for number in doubles {
        print_java_float(number, &mut out);
        out.push(b' ');
    }
    for number in [0.001_f32, 1e-45, 16_777_216.0, 100.0] {
        print_java_float(number, &mut out);
        out.push(b' ');
    }
    assert_eq!(
        String::from_utf8(out).unwrap(),
        "1.0 -0.0 0.001 9.9E-4 9999999.0 1.0E7 1.25E10 4.9E-324 1.7976931348623157E308 NaN \
         0.001 1.4E-45 1.6777216E7 100.0 "
    );
}
