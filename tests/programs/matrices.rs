// The crate nalgebra. Each matrix is written to the file named by ORACLE, row by row, by its own subscript.
use nalgebra::*;
use std::io::Write;

fn expect<T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>>(name: &str, dtype: &str, matrix: &Matrix<T, R, C, S>) {
    let (rows, columns) = matrix.shape();
    let bytes_at = |at: usize| unsafe {
        std::slice::from_raw_parts((&raw const matrix[(at / columns, at % columns)]).cast::<u8>(), size_of::<T>())
    };
    let hex: String = (0..rows * columns).flat_map(bytes_at).map(|byte| format!("{byte:02x}")).collect();
    let is_vector = R::try_to_usize() == Some(1) || C::try_to_usize() == Some(1);
    let shape = if is_vector { vec![rows * columns] } else { vec![rows, columns] };
    let path = std::env::var("ORACLE").unwrap_or("/dev/null".into());
    let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
    writeln!(file, r#"{{"expression": "{name}", "dtype": "{dtype}", "shape": {shape:?}, "hex": "{hex}"}}"#).unwrap();
}

fn sample(row: usize, column: usize) -> f32 {
    ((row * 7 + column) * 37 % 101) as f32 / 4.0 - 9.0
}

fn main() {
    let fixed = Matrix2x3::from_fn(sample);
    let dynamic = DMatrix::from_fn(5, 4, sample).map(f64::from);
    let tall = MatrixXx3::from_fn(4, sample);
    let wide = Matrix2xX::from_fn(5, sample).map(|value| value as i16);
    let vector = Vector3::new(1u8, 2, 200);
    let series = DVector::from_fn(6, sample);
    let flat = RowDVector::from_fn(3, sample);
    let single = DMatrix::from_fn(3, 1, sample);
    let empty = DMatrix::<i32>::zeros(0, 3);
    let waves = fixed.map(|value| Complex::new(value, -1.0));
    let block = dynamic.view((1, 1), (3, 2));
    let stepped = dynamic.view_with_steps((0, 1), (3, 2), (1, 1));
    let corner = dynamic.fixed_view::<2, 3>(3, 1);
    let row = fixed.row(1);
    let column = dynamic.column(2);
    let mut changing = tall.clone();
    let changed = changing.rows_mut(1, 2);
    let borrowed = &dynamic;
    let point = Point3::new(1.5f32, -2.0, 4.0);
    let quaternion = Quaternion::new(4.0f64, 1.0, 2.0, 3.0);
    let turn = UnitQuaternion::from_euler_angles(0.1f32, 0.2, 0.3);
    let axis = Unit::new_normalize(point.coords);
    let rotation = turn.to_rotation_matrix();
    let pose = Isometry3::from_parts(Translation3::new(7.0, 8.0, 9.0), turn);
    let scale = Scale2::new(2.0f32, 3.0);
    let affine = Affine3::from_matrix_unchecked(pose.to_homogeneous());
    let lens = Perspective3::new(1.5f32, 1.0, 0.1, 10.0);
    let parallel = Orthographic3::new(-1.0f32, 2.0, -3.0, 4.0, 0.1, 10.0);
    let several = vec![dynamic.clone(), dynamic.transpose()];
    expect("fixed", "float32", &fixed);
    expect("dynamic", "float64", &dynamic);
    expect("tall", "float32", &tall);
    expect("wide", "int16", &wide);
    expect("vector", "uint8", &vector);
    expect("series", "float32", &series);
    expect("flat", "float32", &flat);
    expect("single", "float32", &single);
    expect("empty", "int32", &empty);
    expect("waves", "complex64", &waves);
    expect("block", "float64", &block);
    expect("stepped", "float64", &stepped);
    expect("corner", "float64", &corner);
    expect("row", "float32", &row);
    expect("column", "float64", &column);
    expect("changed", "float32", &changed);
    expect("borrowed", "float64", borrowed);
    expect("point", "float32", &point.coords);
    expect("quaternion", "float64", quaternion.as_vector());
    expect("turn", "float32", turn.as_vector());
    expect("axis", "float32", axis.as_ref());
    expect("rotation", "float32", rotation.matrix());
    expect("pose.translation", "float32", &pose.translation.vector);
    expect("scale", "float32", &scale.vector);
    expect("affine", "float32", affine.matrix());
    expect("lens", "float32", lens.as_matrix());
    expect("parallel", "float32", parallel.as_matrix());
    expect("several[1]", "float64", &several[1]);
    let _ = std::process::id(); // stop_here("main")
    std::hint::black_box((borrowed, &changed));
}
