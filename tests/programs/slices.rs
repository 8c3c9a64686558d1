fn main() {
    let vector: Vec<f32> = vec![1.5, -2.0, f32::NAN, 4.0];
    let slice = &vector[1..3];
    let borrowed = &vector;
    let empty: Vec<i64> = Vec::new();
    let boxed: Box<[f64]> = vec![0.25, 8.0].into();
    let rows = vec![vec![1u8, 2], vec![3, 200]];
    let pairs = vec![[1i8, -2], [3, 4]];
    let mut flags = vec![true, false];
    let changing = &mut flags[..];
    std::process::id(); // stop_here("main")
    println!("{:?}", (&vector, slice, borrowed, empty, boxed, rows, pairs, changing));
}
