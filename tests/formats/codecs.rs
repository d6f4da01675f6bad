use std::io::{self, Cursor, ErrorKind, Read, Write};
use std::path::Path;

use mr_tools::format::codec::{Codec, lz4};

use crate::support::{Trickle, filter, noise, table};

/// Commands that write each format. All of them add checksums.
const WRITERS: [(Codec, &str); 13] = [
    (Codec::Gzip, "gzip"),
    (Codec::Bzip2, "bzip2 -1"),
    (Codec::Zstd, "zstd"),
    (Codec::Xz, "xz -0 -T1"),
    (Codec::Xz, "xz -0 -T2 --block-size=100000 --check=sha256"),
    (Codec::Lz4Frame, "lz4"),
    (Codec::Lz4Frame, "lz4 -B4 -BD -BX"),
    (Codec::Lz4Frame, "lz4 -9 -B4"),
    (Codec::Lzo, "lzop"),
    (Codec::Lzo, "lzop -1"),
    (Codec::Lzo, "lzop -7"),
    (Codec::Lzo, "lzop --crc32"),
    (Codec::Lzo, "lzop -CC"),
];

const READERS: [(Codec, &str); 6] = [
    (Codec::Gzip, "gzip -d"),
    (Codec::Bzip2, "bzip2 -d"),
    (Codec::Zstd, "zstd -d"),
    (Codec::Xz, "xz -d"),
    (Codec::Lzo, "lzop -d"),
    (
        Codec::Deflate,
        "python3 -c 'import sys, zlib; sys.stdout.buffer.write(zlib.decompress(sys.stdin.buffer.read()))'",
    ),
];

const FRAMED: [Codec; 3] = [Codec::Snappy, Codec::Lz4, Codec::LzoDeflate];

fn encode(codec: Codec, data: &[u8], threads: usize, write_size: usize) -> Vec<u8> {
    let mut encoder = codec.encoder(Vec::new(), threads);
    for part in data.chunks(write_size) {
        encoder.write_all(part).unwrap();
        encoder.flush().unwrap();
    }
    encoder.finish().unwrap()
}

fn compress(codec: Codec, data: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    codec.compress(data, &mut packed).unwrap();
    packed
}

/// Decodes in every way there is, and requires them to agree.
fn decode(codec: Codec, packed: &[u8]) -> io::Result<Vec<u8>> {
    let mut at_once = Vec::new();
    let outcome = codec.decompress(packed, &mut at_once, usize::MAX);
    let read_size = if packed.len() < 1000 { 1 } else { 5003 };
    let source = Trickle(Cursor::new(packed.to_vec()), read_size);
    let mut decoder = codec.decoder(Box::new(source), 3)?;
    let mut streamed = Vec::new();
    assert_eq!(decoder.read_to_end(&mut streamed).is_ok(), outcome.is_ok(), "{codec}: {outcome:?}");
    assert_eq!(decoder.read(&mut [0]).ok(), outcome.is_ok().then_some(0), "{codec}");
    outcome?;
    assert!(streamed == at_once, "{codec}");
    Ok(streamed)
}

/// Text, noise and runs, longer than a chunk of the codec.
fn mixture(codec: Codec) -> Vec<u8> {
    let runs = vec![b'x'; codec.chunk_size()];
    [table(150_000), noise(200_000), runs, table(70_001)].concat()
}

#[test]
fn reads_what_the_programs_write() {
    let members = [table(350_000), vec![], noise(70_000), b"a\n".to_vec()];
    for (codec, command) in WRITERS {
        let packed = members.each_ref().map(|member| filter(command, member));
        for member in &packed {
            assert_eq!(Codec::detect(member, Path::new("-")), Some(codec), "{command}");
        }
        assert!(decode(codec, &packed.concat()).unwrap() == members.concat(), "{command}");
    }
}

#[test]
fn the_programs_read_what_we_write() {
    for (codec, command) in READERS {
        let exactly_a_chunk = vec![b'y'; codec.chunk_size()];
        for data in [vec![], b"a".to_vec(), table(900), mixture(codec), exactly_a_chunk] {
            assert!(filter(command, &encode(codec, &data, 2, 1 << 20)) == data, "{command}");
        }
    }
}

#[test]
fn bytes_depend_on_the_data_alone() {
    for codec in Codec::WRITABLE {
        for data in [vec![], table(100), mixture(codec)] {
            let packed = compress(codec, &data);
            assert!(packed == encode(codec, &data, 1, 1 << 30), "{codec}");
            assert!(packed == encode(codec, &data, 4, 999), "{codec}");
            assert!(decode(codec, &packed.repeat(2)).unwrap() == data.repeat(2), "{codec}");
        }
    }
}

/// Small files with checksums, ours and the programs'.
fn small_files(data: &[u8]) -> impl Iterator<Item = (Codec, Vec<u8>)> {
    let ours = READERS.map(|(codec, _)| (codec, compress(codec, data)));
    WRITERS.map(|(codec, command)| (codec, filter(command, data))).into_iter().chain(ours)
}

#[test]
fn every_truncation_is_an_error() {
    let data = table(300);
    let framed = FRAMED.map(|codec| (codec, compress(codec, &data)));
    for (codec, packed) in small_files(&data).chain(framed) {
        for length in 1..packed.len() {
            let error = decode(codec, &packed[..length]).expect_err(&format!("{codec} {length}"));
            assert_eq!(error.to_string(), format!("the {codec} data is cut short"), "{length}");
            let second_is_cut = [&packed, &packed[..length]].concat();
            assert!(length > 20 || decode(codec, &second_is_cut).is_err(), "{codec} {length}");
        }
    }
}

#[test]
fn a_flipped_bit_never_changes_the_data() {
    let data = table(300);
    for (codec, packed) in small_files(&data) {
        for at in 0..packed.len() {
            let mut damaged = packed.clone();
            damaged[at] ^= 1 << (at % 8);
            if let Ok(decoded) = decode(codec, &damaged) {
                assert!(decoded == data, "{codec}, byte {at}");
            }
        }
    }
}

#[test]
fn damage_to_hadoops_framing_never_changes_the_length() {
    let data = table(300);
    for codec in FRAMED {
        let packed = compress(codec, &data);
        for bit in 0..packed.len() * 8 {
            let mut damaged = packed.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            if let Ok(decoded) = decode(codec, &damaged) {
                assert_eq!(decoded.len(), data.len(), "{codec}, bit {bit}");
            }
        }
    }
}

#[test]
fn trailing_garbage_is_an_error() {
    let framed = FRAMED.map(|codec| (codec, compress(codec, b"a\n")));
    for (codec, packed) in small_files(b"a\n").chain(framed) {
        for garbage in [&b"\n"[..], b"\0", b"and then some plain text\n"] {
            assert!(decode(codec, &[&packed, garbage].concat()).is_err(), "{codec} {garbage:?}");
        }
    }
}

#[test]
fn a_file_of_no_bytes_is_cut_short_unless_hadoop_writes_such() {
    for (codec, _) in READERS {
        assert_eq!(decode(codec, b"").unwrap_err().kind(), ErrorKind::UnexpectedEof, "{codec}");
    }
    for codec in FRAMED {
        assert_eq!(decode(codec, b"").unwrap(), b"");
    }
}

#[test]
fn a_failure_of_the_source_keeps_its_message() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the disk is gone"))
        }
    }
    for (codec, packed) in small_files(&table(300)) {
        for length in [packed.len() / 2, packed.len()] {
            let source = Cursor::new(packed[..length].to_vec()).chain(Broken);
            let mut decoder = codec.decoder(Box::new(source), 2).unwrap();
            let error = decoder.read_to_end(&mut Vec::new()).unwrap_err();
            assert_eq!(error.to_string(), "the disk is gone", "{codec}");
        }
    }
}

#[test]
fn bzip2_magic_inside_a_block_is_data() {
    // A block lists the bytes in use as a 16-bit map per group of 16, so they can spell anything.
    for maps in [[0x3141_u16, 0x5926, 0x5359], [0x1772, 0x4538, 0x5090]] {
        let used = (0..48).filter(|&byte| maps[byte / 16] << (byte % 16) & 0x8000 != 0);
        let data: Vec<u8> = used.map(|byte| byte as u8 + 64).cycle().take(3000).collect();
        let packed = filter("bzip2", &data);
        let bits: String = packed.iter().map(|byte| format!("{byte:08b}")).collect();
        let magic = maps.map(|map| format!("{map:016b}")).concat();
        assert_eq!(bits.matches(&magic).count(), 2);
        assert!(decode(Codec::Bzip2, &packed.repeat(3)).unwrap() == data.repeat(3));
    }
}

#[test]
fn bzip2_blocks_may_unpack_to_many_megabytes() {
    let data = [vec![b' '; 3_500_000], table(1000)].concat();
    assert!(decode(Codec::Bzip2, &filter("bzip2", &data)).unwrap() == data);
}

#[test]
fn bzip2_is_one_stream_even_where_runs_of_four_make_blocks_grow() {
    let data = b"aaaabbbb".repeat(Codec::Bzip2.chunk_size() / 8 + 10);
    let packed = encode(Codec::Bzip2, &data, 2, 1 << 20);
    let mut first_stream = Vec::new();
    bzip2::read::BzDecoder::new(&packed[..]).read_to_end(&mut first_stream).unwrap();
    assert!(first_stream == data);
}

#[test]
fn bzip2_blocks_of_every_shape_satisfy_bzip2() {
    let mut random = fastrand::Rng::with_seed(3);
    // Short, periodic texts of few letters try the sorting of rotations.
    let mut texts: Vec<Vec<u8>> = (0..1500)
        .map(|_| {
            let (first, letters) = ([0, 97, 253][random.usize(..3)], random.u8(..3));
            let unit = (0..random.usize(1..14)).map(|_| first + random.u8(..=letters));
            unit.collect::<Vec<u8>>().repeat(random.usize(1..4))
        })
        .collect();
    texts.extend((250..265).map(|length| vec![251; length]));
    // Each symbol is half as common as the one before, so code words must be cut short.
    texts.push((0..400_000).map(|_| random.u32(..).leading_zeros() as u8).collect());
    let mut packed = Vec::new();
    texts.iter().for_each(|text| Codec::Bzip2.compress(text, &mut packed).unwrap());
    assert!(filter("bzip2 -d", &packed) == texts.concat());
}

#[test]
fn lzo_matches_of_every_kind_satisfy_lzop() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut data = noise(50_000);
    while data.len() < 1_000_000 {
        let literals = [random.usize(..5), random.usize(..25), random.usize(260..280)];
        let count = literals[random.usize(..3)];
        data.extend((0..count).map(|_| random.u8(..)));
        let distance = [3, 2047, 16_383, 32_767, 49_150][random.usize(..5)] + random.usize(..4);
        for _ in 0..[random.usize(4..40), random.usize(260..300)][random.usize(..2)] {
            data.push(data[data.len() - distance]);
        }
    }
    assert!(filter("lzop -d", &compress(Codec::Lzo, &data)) == data);
}

#[test]
fn a_hadoop_block_may_hold_several_chunks() {
    let packed = b"\0\0\0\x05\0\0\0\x04\x30abc\0\0\0\x03\x20de\0\0\0\0";
    assert_eq!(decode(Codec::Lz4, packed).unwrap(), b"abcde");
}

#[test]
fn skippable_frames_are_passed_over() {
    let skippable = b"\x53\x2a\x4d\x18\x02\0\0\0hi";
    for (codec, command, name) in [(Codec::Zstd, "zstd", "-"), (Codec::Lz4Frame, "lz4", "a.lz4")] {
        let packed = [&skippable[..], &filter(command, b"a\n"), skippable].concat();
        assert_eq!(Codec::detect(&packed, Path::new(name)), Some(codec));
        assert_eq!(decode(codec, &packed).unwrap(), b"a\n");
        assert!(decode(codec, &packed[..packed.len() - 1]).is_err());
    }
}

#[test]
fn declared_sizes_are_limited() {
    let message = |codec, packed: &[u8]| decode(codec, packed).unwrap_err().to_string();
    assert!(message(Codec::Snappy, b"\x7f\0\0\0\x7f\0\0\0").contains("limit is 16 MiB"));
    let huge_dictionary = filter("xz -T1 --lzma2=dict=256MiB,mf=hc3", b"a");
    assert!(message(Codec::Xz, &huge_dictionary).contains("limit of 192 MiB"));
    assert!(message(Codec::Zstd, b"\x28\xb5\x2f\xfd\0\xa0\x09\0\0a").contains("limit of 128 MiB"));
    for codec in Codec::WRITABLE {
        let packed = compress(codec, &[0; 1000]);
        assert!(codec.decompress(&packed, &mut vec![1], 1000).is_ok());
        assert!(codec.decompress(&packed, &mut vec![1], 999).is_err());
    }
}

#[test]
fn detection_needs_the_whole_header_or_a_suffix() {
    let detect = |head: &[u8], name| Codec::detect(head, Path::new(name));
    assert_eq!(detect(b"BZh9 is a postcode\n", "a.txt"), None);
    assert_eq!(detect(b"x^ looks like zlib\n", "a.txt"), None);
    assert_eq!(detect(b"plain\ttext\n", "a.gz"), None);
    assert_eq!(detect(b"\x1f\x8b\x08\0", "a.bz2"), Some(Codec::Gzip));
    assert_eq!(detect(b"\x1f\x8c\x08\0", "a.gz"), Some(Codec::Gzip));
    assert_eq!(detect(b"BZh", "a.bz2"), Some(Codec::Bzip2));
    assert_eq!(detect(b"\0\0\0\x05", "A.LZ4"), Some(Codec::Lz4));
    assert_eq!(detect(b"x\x9c", "a.deflate"), Some(Codec::Deflate));
    assert!(Codec::may_begin(b"") && Codec::may_begin(b"BZh91AY"));
    assert!(!Codec::may_begin(b"B\n") && !Codec::may_begin(b"\x1f\x8b\x08"));
}

#[test]
fn suffixes_and_classes_name_their_codecs() {
    for codec in Codec::WRITABLE {
        let name = format!("part-00000{}", codec.suffix());
        assert_eq!(Codec::from_suffix(Path::new(&name)), Some(codec));
        assert_eq!(Codec::from_hadoop_class(codec.hadoop_class().unwrap()), Some(codec));
    }
}

#[test]
fn raw_lz4_blocks_keep_their_length() {
    let (data, mut packed, mut out) = (table(5000), Vec::new(), Vec::new());
    lz4::compress_block(&data, &mut packed);
    lz4::decompress_block(&packed, data.len(), &mut out).unwrap();
    assert!(out == data);
    assert!(lz4::decompress_block(&packed, data.len() + 1, &mut out).is_err());
}

#[test]
fn long_zstd_streams_keep_their_data_and_errors_on_a_thread_of_their_own() {
    let data = table(3 << 20);
    let packed = encode(Codec::Zstd, &data, 2, 1 << 20);
    let read = |packed: &[u8]| {
        let (source, mut out) = (std::io::Cursor::new(packed.to_vec()), Vec::new());
        let mut decoder = Codec::Zstd.decoder(Box::new(source), 2)?;
        decoder.read_to_end(&mut out).map(|_| out)
    };
    assert!(read(&packed).unwrap() == data);
    let error = read(&packed[..packed.len() - 1]).unwrap_err();
    assert_eq!(error.to_string(), "the zstd data is cut short");
}
