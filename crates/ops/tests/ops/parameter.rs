use inkwash_ops::{Encoding, Parameter, ParameterSource, Parameters, Patches, Result};

/// 1, 2, 3, 4, 6 and 8 in E4M3.
const STORED: [u8; 6] = [0x38, 0x40, 0x44, 0x48, 0x4c, 0x50];

fn bytes(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

#[test]
fn every_way_of_reading_applies_the_scale() -> Result<()> {
    let by_row = [0.5, 1.0, 30.0, 40.0, -6.0, -8.0];
    let cases: [(&[usize], &[f32], [f32; 6]); 4] = [
        (&[], &[2.0], [2.0, 4.0, 6.0, 8.0, 12.0, 16.0]),
        (&[1, 1], &[2.0], [2.0, 4.0, 6.0, 8.0, 12.0, 16.0]),
        (&[3], &[0.5, 10.0, -1.0], by_row),
        (&[3, 1], &[0.5, 10.0, -1.0], by_row),
    ];
    for (shape, factors, wanted) in cases {
        let (factors, mut source) = (bytes(factors), Parameters::new());
        let scale = Parameter::new(Encoding::F32, shape, &factors)?;
        let scaled = Parameter::new(Encoding::F8E4M3, &[3, 2], &STORED)?.with_scale(scale)?;
        source.insert_encoded("w", scaled);
        let scaled = source.parameter("w")?;
        assert_eq!((scaled.bytes(), scaled.to_f32()), (&STORED[..], wanted.to_vec()));

        let (mut inside, mut beyond) = ([0.0; 3], [7.0; 3]);
        scaled.try_read_rows(1, &mut inside)?;
        assert_eq!(inside, wanted[2..5]);
        scaled.read_rows(2, &mut beyond);
        assert_eq!(beyond, [wanted[4], wanted[5], 7.0]);

        // A back end that knows nothing of scales packs these bytes.
        let read = Patches::default().read(&source, "w")?;
        assert_eq!(read.parameter().encoding().decode(read.parameter().bytes()), wanted);
        assert!(read.parameter().scale().is_none());
    }
    Ok(())
}

#[test]
fn a_scale_is_one_number_or_one_for_each_row() -> Result<()> {
    let of_shape = |shape: &'static [usize]| {
        Parameter::new(Encoding::F8E4M3, shape, &STORED[..shape.iter().product()])
    };
    let square = of_shape(&[2, 2])?;
    for shape in [&[1, 2][..], &[2, 2], &[3], &[0]] {
        assert!(square.with_scale(of_shape(shape)?).is_err(), "{shape:?}");
    }
    let one = of_shape(&[])?;
    assert!(square.with_scale(one)?.with_scale(one).is_err());
    assert!(square.with_scale(one.with_scale(one)?).is_err());
    assert_eq!(of_shape(&[2, 0])?.with_scale(of_shape(&[2])?)?.to_f32(), [0.0; 0]);
    Ok(())
}

#[test]
fn a_checked_read_fails_past_the_end() -> Result<()> {
    let parameter = Parameter::new(Encoding::F8E4M3, &[3, 2], &STORED)?;
    for (first, count) in [(0, 7), (2, 3), (3, 1), (usize::MAX, 1)] {
        assert!(parameter.try_read_rows(first, &mut vec![0.0; count]).is_err(), "{first} {count}");
    }
    parameter.try_read_rows(2, &mut [0.0; 2])
}
