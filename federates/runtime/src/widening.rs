//! Rewrites a message of one portable type as a message of a type that holds all its values.

use lfc_program::{Number, Portable, take_presence, take_text};

/// A message of `from` as one of `to`, to which that type must connect.
pub fn widen(from: &Portable, to: &Portable, mut message: &[u8]) -> Result<Vec<u8>, String> {
    let mut widened = Vec::with_capacity(message.len());
    convert(from, to, &mut message, &mut widened).filter(|()| message.is_empty()).ok_or_else(
        || format!("this `{from}` is cut short, or is not the UTF-8 that `{to}` needs"),
    )?;
    Ok(widened)
}

fn convert(from: &Portable, to: &Portable, input: &mut &[u8], out: &mut Vec<u8>) -> Option<()> {
    use Portable::{Array, List, Optional, Tensor};
    match (from, to) {
        (&Portable::Number(from), &Portable::Number(to)) => numbers(from, to, 1, input, out)?,
        (Array(from_item, _) | List(from_item), Array(to_item, _) | List(to_item)) => {
            let count = from.take_count(input)?;
            if matches!(to, List(_)) {
                out.extend((count as u64).to_le_bytes());
            }
            match (&**from_item, &**to_item) {
                (&Portable::Number(from), &Portable::Number(to)) => {
                    numbers(from, to, count, input, out)?;
                }
                (from, to) => (0..count).try_for_each(|_| convert(from, to, input, out))?,
            }
        }
        (Optional(from), Optional(to)) => {
            let has_value = take_presence(input)?;
            out.push(has_value.into());
            if has_value {
                convert(from, to, input, out)?;
            }
        }
        (from, Optional(to)) => {
            out.push(1);
            convert(from, to, input, out)?;
        }
        (Tensor(from), Tensor(to)) => {
            let (shape, mut elements) = from.take(input)?;
            out.extend(shape.iter().flat_map(|&size| (size as u64).to_le_bytes()));
            numbers(from.item, to.item, elements.len() / from.item.size(), &mut elements, out)?;
        }
        // `T[_]` has the bytes of `T[]`.
        (Tensor(from), to) => convert(&List(Portable::Number(from.item).into()), to, input, out)?,
        (from, Tensor(to)) => convert(from, &List(Portable::Number(to.item).into()), input, out)?,
        _ => {
            let value = from.take(input)?;
            if matches!((from, to), (List(_), Portable::String)) {
                str::from_utf8(take_text(&mut { value })?).ok()?;
            }
            out.extend_from_slice(value);
        }
    }
    Some(())
}

fn numbers(
    from: Number,
    to: Number,
    count: usize,
    input: &mut &[u8],
    out: &mut Vec<u8>,
) -> Option<()> {
    let items = input.split_off(..count.checked_mul(from.size())?)?;
    match from == to {
        true => out.extend_from_slice(items),
        false => items.chunks_exact(from.size()).for_each(|item| to.write(from.read(item), out)),
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use lfc_program::Scalar;

    use super::*;

    fn bytes_of(number: Number, value: i64) -> Vec<u8> {
        let mut bytes = vec![];
        number.write(Scalar::Integer(value.into()), &mut bytes);
        bytes
    }

    fn list(item: Portable) -> Portable {
        Portable::List(Box::new(item))
    }

    #[test]
    fn every_allowed_widening_keeps_the_values() {
        let mut rng = fastrand::Rng::with_seed(7);
        for (from, to) in Number::ALL.into_iter().flat_map(|a| Number::ALL.map(|b| (a, b))) {
            if from == to || !from.widens_to(to) {
                continue;
            }
            let span = if from.is_float() { 1 << 11 } else { 1i64 << (8 * from.size()) };
            let least = if from.is_unsigned() { 0 } else { -span / 2 };
            let mut values = vec![least, least + span - 1];
            values.extend((0..50).map(|_| rng.i64(least..least + span)));
            let block = |number| values.iter().flat_map(move |&value| bytes_of(number, value));

            let array = Portable::Array(Box::new(Portable::Number(from)), 52);
            let widened = widen(&array, &list(Portable::Number(to)), &Vec::from_iter(block(from)));
            let expected = 52u64.to_le_bytes().into_iter().chain(block(to)).collect();
            assert_eq!(widened, Ok(expected), "{from:?} to {to:?}");
        }
    }

    #[test]
    fn strings_become_bytes_and_a_cut_message_is_refused() {
        let message = [&1u64.to_le_bytes()[..], &2u64.to_le_bytes(), b"hi"].concat();
        let (from, to) = (list(Portable::String), list(Portable::bytes()));
        assert_eq!(widen(&from, &to, &message), Ok(message.clone()));
        for end in 0..message.len() {
            assert!(widen(&from, &to, &message[..end]).is_err());
        }
    }
}
