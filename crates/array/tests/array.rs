//! Strided arrays against plain index arithmetic, and their serialised form.

use lastbit_array::{Array, ArrayMut, ByteOrder, Element};
use lastbit_float::Format;

const U16: Element = Element::Int { bytes: 2, signed: false };

/// Each element holds its own position in memory.
fn positions(count: u16) -> Vec<u8> {
    (0..count).flat_map(u16::to_ne_bytes).collect()
}

#[test]
fn every_way_of_reading_follows_the_strides() {
    let memory = positions(64);
    let cases: [(&[usize], &[isize], &[u8]); 6] = [
        (&[2, 3], &[3, 1], &[0, 1, 2, 3, 4, 5]),
        (&[2, 3], &[1, 2], &[0, 2, 4, 1, 3, 5]),
        (&[2, 3], &[-10, 2], &[10, 12, 14, 0, 2, 4]),
        (&[2, 3], &[0, -1], &[2, 1, 0, 2, 1, 0]),
        (&[2, 1, 1, 1, 2], &[1, 9, 9, 9, 4], &[0, 4, 1, 5]),
        (&[], &[], &[0]),
    ];
    for (shape, strides, expected) in cases {
        let array = Array::strided(&memory[..], U16, shape, strides).unwrap();
        let values: Vec<f64> = expected.iter().map(|&position| position.into()).collect();
        assert_eq!(array.values(), values, "{strides:?}");
        assert_eq!((0..array.len()).map(|flat| array.value(flat)).collect::<Vec<_>>(), values, "{strides:?}");
        let tail: Vec<u8> = expected[1..].iter().flat_map(|&position| [position, 0]).collect();
        assert_eq!(array.little_endian_bytes(1..array.len(), &mut Vec::new()), tail, "{strides:?}");
    }
}

#[test]
fn a_transposed_view_writes_the_same_memory() {
    let mut memory = vec![0; 12];
    let mut array = ArrayMut::new(&mut memory[..], U16, &[2, 3]).unwrap().with_byte_order(ByteOrder::Big);
    array.view_mut().transposed().set_bits(1, 0x0102);
    assert_eq!(array.bits(3), 0x0102);
    assert_eq!(memory, [0, 0, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0]);
}

#[test]
fn memory_of_the_wrong_size_is_refused() {
    let memory = positions(6);
    assert!(Array::new(&memory[..], U16, &[5]).is_err());
    assert!(Array::new(&memory[..], U16, &[7]).is_err());
    assert!(Array::strided(&memory[..], U16, &[2, 2], &[-4, 1]).is_ok());
    assert!(Array::strided(&memory[..], U16, &[2, 2], &[-5, 1]).is_err());
    assert!(Array::strided(&memory[..], U16, &[5], &[isize::MIN]).is_err());
    assert!(Array::new(&memory[..0], U16, &[usize::MAX, 2, 0]).is_err());
}

#[test]
fn it_survives_message_pack_and_refuses_json() {
    let array = Array::from_values(Format::BF16, &[2, 2], &[1.0, 2.0, 3.0, -0.5]).unwrap().transposed();
    let copy: Array = rmp_serde::from_slice(&rmp_serde::to_vec(&array).unwrap()).unwrap();
    assert_eq!(copy.element(), Format::BF16.into());
    assert_eq!(copy.shape(), [2, 2]);
    assert_eq!(copy.values(), [1.0, 3.0, 2.0, -0.5]);
    assert!(serde_json::to_value(&array).is_err());
}
