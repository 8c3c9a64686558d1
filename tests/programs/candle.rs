// A stand-in for the crate candle-core, under whose name it is built. It has the same names and members.
#![allow(dead_code)]
use std::sync::{Arc, RwLock};

mod dtype {
    #[derive(Clone, Copy)]
    pub enum DType { U8, BF16, F32, F4 }
}

mod storage {
    pub enum CpuStorage { U8(Vec<u8>), BF16(Vec<u16>), F32(Vec<f32>), F4(Vec<u8>) }
    pub enum Storage {
        Cpu(CpuStorage),
        #[cfg(feature = "cuda")]
        Cuda([usize; 8]),
    }
}

mod tensor {
    pub struct Shape(pub Vec<usize>);
    pub struct Layout { pub shape: Shape, pub stride: Vec<usize>, pub start_offset: usize }
    pub struct Fields {
        pub storage: crate::Arc<crate::RwLock<crate::storage::Storage>>,
        pub layout: Layout,
        pub dtype: crate::DType,
    }
    pub struct Tensor(pub crate::Arc<Fields>);
}

mod variable {
    pub struct Var(pub crate::tensor::Tensor);
}

use dtype::DType;
use storage::{CpuStorage, Storage};
use tensor::{Fields, Layout, Shape, Tensor};

fn make(data: CpuStorage, dtype: DType, shape: &[usize], stride: &[usize], start_offset: usize) -> Tensor {
    let layout = Layout { shape: Shape(shape.to_vec()), stride: stride.to_vec(), start_offset };
    Tensor(Arc::new(Fields { storage: Arc::new(RwLock::new(Storage::Cpu(data))), layout, dtype }))
}

fn main() {
    let counted = || CpuStorage::F32((0..12).map(|number| number as f32).collect());
    let turned = make(counted(), DType::F32, &[3, 2], &[1, 4], 5);
    let weight = variable::Var(make(CpuStorage::BF16(vec![0x3f80, 0xc000]), DType::BF16, &[2], &[1], 0));
    let beyond = make(counted(), DType::F32, &[3, 4], &[4, 1], 1);
    let mixed = make(counted(), DType::U8, &[12], &[1], 0);
    let packed = make(CpuStorage::F4(vec![1, 2]), DType::F4, &[4], &[1], 0);
    let _ = std::process::id(); // stop_here("main")
    drop((turned, weight, beyond, mixed, packed));
}
