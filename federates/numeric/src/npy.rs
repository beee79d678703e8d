//! NumPy's files.

use npyz::{Deserialize, NpyFile, Order};

use crate::Numbers;

pub fn parse(name: &str, bytes: &[u8]) -> Result<Numbers, String> {
    let cannot = |cause: String| format!("Cannot read '{name}' as a .npy file: {cause}");
    let file = NpyFile::new(bytes).map_err(|error| cannot(error.to_string()))?;
    let (shape, order, kind) = (file.shape().to_vec(), file.order(), file.dtype().descr());
    let values = match kind.trim_matches(['\'', '<', '>']) {
        "f8" => elements::<f64>(file, |it| it),
        "f4" => elements::<f32>(file, f64::from),
        "i8" => elements::<i64>(file, |it| it as f64),
        "i4" => elements::<i32>(file, f64::from),
        _ => Err(format!("its type is {kind}, and not float64, float32, int64 or int32")),
    };
    let mut values = values.map_err(cannot)?;
    if order == Order::Fortran {
        values = (0..values.len() as u64).map(|it| values[fortran_index(it, &shape)]).collect();
    }
    Ok(Numbers { rows: 1, columns: values.len(), values, warning: None })
}

fn elements<T: Deserialize>(file: NpyFile<&[u8]>, widen: fn(T) -> f64) -> Result<Vec<f64>, String> {
    let elements = file.data::<T>().map_err(|error| error.to_string())?;
    elements.map(|it| it.map(widen).map_err(|_| "it ends early".into())).collect()
}

/// Where an element is stored if the first index changes fastest.
fn fortran_index(mut in_c_order: u64, shape: &[u64]) -> usize {
    let mut stored = 0;
    for length in shape.iter().rev() {
        stored = stored * length + in_c_order % length;
        in_c_order /= length;
    }
    stored as usize
}
