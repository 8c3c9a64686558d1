// The crate ndarray. Each array is written to the file named by ORACLE, in the order of its own iterator.
use ndarray::{s, ArcArray, Array, ArrayRef, ArrayRef2, CowArray, Dimension, IxDyn, ShapeBuilder};
use num_complex::Complex;
use std::io::Write;

fn expect<A, D: Dimension>(name: &str, dtype: &str, array: &ArrayRef<A, D>) {
    let bytes_of = |item: &A| unsafe { std::slice::from_raw_parts((item as *const A).cast::<u8>(), size_of::<A>()) };
    let hex: String = array.iter().flat_map(bytes_of).map(|byte| format!("{byte:02x}")).collect();
    let path = std::env::var("ORACLE").unwrap_or("/dev/null".into());
    let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
    let shape = array.shape();
    writeln!(file, r#"{{"expression": "{name}", "dtype": "{dtype}", "shape": {shape:?}, "hex": "{hex}"}}"#).unwrap();
}

fn samples(count: usize) -> Vec<f32> {
    (0..count).map(|position| (position * 37 % 101) as f32 / 4.0 - 9.0).collect()
}

fn main() {
    let plain = Array::from_shape_vec((2, 3, 4), samples(24)).unwrap();
    let columns = Array::from_shape_vec((3, 4).f(), samples(12)).unwrap().mapv(f64::from);
    let backwards = plain.slice(s![1, ..;-1, 1..;2]);
    let row = plain.slice(s![0, 1, ..]);
    let repeated = row.broadcast((3, 4)).unwrap();
    let scalar = ndarray::arr0(7i16);
    let dynamic = plain.view().into_dyn().reversed_axes();
    let deep = Array::from_shape_vec(IxDyn(&[2, 1, 3, 1, 2, 2]), samples(24)).unwrap();
    let shared = ArcArray::from_vec(vec![1u8, 2, 200]);
    let either = CowArray::from(backwards);
    let waves = row.mapv(|value| Complex::new(value, -1.0));
    let empty = Array::<i32, _>::zeros((0, 3));
    let borrowed: &ArrayRef2<f32> = &backwards;
    let words = ndarray::arr1(&["no", "numbers"]);
    expect("plain", "float32", &plain);
    expect("columns", "float64", &columns);
    expect("backwards", "float32", &backwards);
    expect("repeated", "float32", &repeated);
    expect("scalar", "int16", &scalar);
    expect("dynamic", "float32", &dynamic);
    expect("deep", "float32", &deep);
    expect("shared", "uint8", &shared);
    expect("either", "float32", &either);
    expect("waves", "complex64", &waves);
    expect("empty", "int32", &empty);
    expect("borrowed", "float32", borrowed);
    let _ = std::process::id(); // stop_here("main")
    std::hint::black_box((borrowed, &words));
}
