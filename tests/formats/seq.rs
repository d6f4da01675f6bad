use std::io::{self, Read, Write};

use bstr::ByteSlice;
use mr_tools::format::codec::Codec;
use mr_tools::format::seq::{
    Cutter, Decoder, Header, LineDecoder, LineWriter, MAX_RECORD, Mode, Piece, Writer,
};
use mr_tools::format::writable::Writable::{self, Bytes, Int, Null, Text};

use crate::support::{Trickle, noise, table};

const MODES: [Mode; 3] = [Mode::None, Mode::Record, Mode::Block];

fn header(value: Writable, mode: Mode) -> Header {
    Header::new(Text, value, mode, Codec::Deflate)
}

fn write_lines(
    header: &Header,
    text: &[u8],
    threads: usize,
    write_size: usize,
) -> io::Result<Vec<u8>> {
    let mut writer = LineWriter::new(Vec::new(), header, threads)?;
    text.chunks(write_size).try_for_each(|part| writer.write_all(part))?;
    writer.finish()
}

fn write(header: &Header, text: &[u8]) -> Vec<u8> {
    write_lines(header, text, 2, 1 << 16).unwrap()
}

fn read_lines(file: impl Read, piece_size: usize) -> io::Result<Vec<u8>> {
    let mut cutter = Cutter::new(file)?;
    let decoder = LineDecoder::new(cutter.header())?;
    let (mut piece, mut text, mut records) = (Piece::default(), Vec::new(), 0);
    while cutter.next_piece(piece_size, &mut piece)? {
        decoder.append_lines(&mut piece, &mut text)?;
        records += piece.records();
    }
    assert_eq!(records, text.find_iter("\n").count());
    Ok(text)
}

fn read(file: &[u8]) -> io::Result<Vec<u8>> {
    read_lines(file, 1 << 16)
}

fn records(file: &[u8]) -> Vec<[Vec<u8>; 2]> {
    let mut cutter = Cutter::new(file).unwrap();
    let decoder = Decoder::new(cutter.header()).unwrap();
    let (mut piece, mut records) = (Piece::default(), Vec::new());
    while cutter.next_piece(1 << 16, &mut piece).unwrap() {
        let visited = decoder.for_each(&mut piece, |record| {
            records.push([record.key, record.value].map(Vec::from));
            io::Result::Ok(())
        });
        visited.unwrap();
    }
    records
}

/// Whole lines of about this many bytes.
fn lines(length: usize) -> Vec<u8> {
    [&table(length)[..], b"\tend\n"].concat()
}

#[test]
fn the_layout_is_hadoops() {
    let mut header = header(Int, Mode::None);
    header.metadata.push(("by".into(), "me".into()));
    header.sync = *b"0123456789abcdef";
    let file = b"SEQ\x06\x19org.apache.hadoop.io.Text\x20org.apache.hadoop.io.IntWritable\
        \0\0\0\0\0\x01\x02by\x02me0123456789abcdef\xff\xff\xff\xff0123456789abcdef\
        \0\0\0\x07\0\0\0\x03\x02hi\0\0\0\x2a";
    assert_eq!(write(&header, b"hi\t42\n").as_bstr(), file.as_bstr());
    assert_eq!(Cutter::new(&file[..]).unwrap().header(), &header);
    assert_eq!(read(file).unwrap(), b"hi\t42\n");
}

#[test]
fn every_mode_and_codec_round_trips() {
    for (mode, codec) in itertools::iproduct!(MODES, Codec::WRITABLE) {
        for (value, text) in [(Text, lines(2000)), (Text, vec![]), (Null, b"a\t(null)\n".into())] {
            let file = write(&Header::new(Text, value, mode, codec), &text);
            assert!(read(&file).unwrap() == text, "{mode:?} {codec}");
        }
    }
}

#[test]
fn bytes_depend_on_neither_threads_nor_cuts() {
    let text = [lines(1000), vec![b'w'; 1_100_000], lines(300_000)].concat();
    for mode in MODES {
        let header = Header::new(Text, Text, mode, Codec::Snappy);
        let file = write_lines(&header, &text, 1, usize::MAX).unwrap();
        assert!(file == write_lines(&header, &text, 3, 777).unwrap());
        assert!(file.find_iter(&header.sync).count() > 2);
        for piece_size in [1, 1000, usize::MAX] {
            assert!(read_lines(Trickle(&file[..], 999), piece_size).unwrap() == text);
        }
    }
}

#[test]
fn a_record_stays_one_line() {
    let text = "a␍\tb\tc␊d\n".as_bytes();
    for write_size in [1, 100] {
        let file = write_lines(&header(Text, Mode::None), text, 1, write_size).unwrap();
        assert_eq!(records(&file), [[&b"\x02a\r"[..], b"\x05b\tc\nd"]]);
        assert_eq!(read(&file).unwrap(), text);
    }
}

#[test]
fn odd_lines_lose_nothing() {
    let file = write(&header(Text, Mode::Block), b"key\n\n\xff\t\0");
    assert_eq!(read(&file).unwrap(), b"key\t\n\t\n\xff\t\0\n");
}

#[test]
fn a_field_that_does_not_fit_is_named() {
    let error = write_lines(&header(Int, Mode::None), b"a\t1\nb\tten\n", 1, 100).unwrap_err();
    assert!(error.to_string().starts_with("the value of output record 2: \"ten\" does not fit"));
}

#[test]
fn large_values_keep_their_place_among_small_ones() {
    let large = noise(1000).repeat(4500);
    for mode in MODES {
        let header = Header::new(Null, Bytes, mode, Codec::Zstd);
        let mut writer = Writer::new(Vec::new(), &header, 2).unwrap();
        let written = [[b"1", &b"a"[..]], [b"2", &large], [b"3", b""]];
        for [key, value] in written {
            writer.append(key, value).unwrap();
        }
        assert!(records(&writer.finish().unwrap()) == written);
    }
}

#[test]
fn a_value_that_is_too_long_or_falls_short_is_refused() {
    for mode in MODES {
        let message = |length| {
            let mut writer = Writer::new(io::sink(), &header(Bytes, mode), 1).unwrap();
            writer.append_from(b"k", length, &b"abc"[..]).unwrap_err().to_string()
        };
        assert!(message(MAX_RECORD).contains("limit of 2 GiB"));
        assert!(message(4).contains("shrank") && message(5 << 20).contains("shrank"));
    }
}

#[test]
fn an_unknown_class_stops_only_the_printing() {
    let mut header = header(Text, Mode::Block);
    header.value_class = "com.example.Point".into();
    let mut writer = Writer::new(Vec::new(), &header, 1).unwrap();
    writer.append(b"\0", b"xy").unwrap();
    let file = writer.finish().unwrap();
    assert_eq!(records(&file), [[&b"\0"[..], b"xy"]]);
    assert!(read(&file).unwrap_err().to_string().contains("com.example.Point"));

    let file = file.replace("DefaultCodec", "UnknownCodec");
    let (mut cutter, mut piece) = (Cutter::new(&file[..]).unwrap(), Piece::default());
    assert!(Decoder::new(cutter.header()).unwrap_err().to_string().contains("UnknownCodec"));
    assert!(cutter.next_piece(1, &mut piece).unwrap() && piece.records() == 1);
}

#[test]
fn a_cut_inside_a_record_or_block_is_an_error_with_its_offset() {
    for mode in MODES {
        let header = header(Text, mode);
        let file = write(&header, b"a\tb\nc\td\n");
        let body = write(&header, b"").len();
        let ends = match mode {
            Mode::Block => vec![body],
            _ => vec![body, body + 20, write(&header, b"a\tb\n").len()],
        };
        for length in (0..file.len()).filter(|length| !ends.contains(length)) {
            let start = ends.iter().rfind(|&&end| end < length).unwrap_or(&0);
            let message = read(&file[..length]).unwrap_err().to_string();
            assert!(message.ends_with(&format!("at byte {start} is cut short")), "{message}");
        }
    }
}

#[test]
fn a_flipped_bit_is_an_error_or_changes_one_byte_that_has_no_checksum() {
    let text = lines(100);
    for mode in MODES {
        let file = write(&header(Text, mode), &text);
        for bit in 0..file.len() * 8 {
            let mut damaged = file.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            let Ok(decoded) = read(&damaged) else {
                continue;
            };
            let decoded = decoded.replace("␊", "\n").replace("␍", "\r");
            let changed = decoded.iter().zip(&text).filter(|(a, b)| a != b).count();
            assert_eq!(decoded.len(), text.len(), "{mode:?}, bit {bit}");
            assert!(changed <= usize::from(mode != Mode::Block), "{mode:?}, bit {bit}");
        }
    }
}
