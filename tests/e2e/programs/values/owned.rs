// Rust values: strings, slices, tuples and enums.

// Like that of std::hint, which Debian 12's rustc lacks.
#[inline]
fn black_box<T>(mut value: T) -> T {
    unsafe { std::arch::asm!("/* {0} */", in(reg) &mut value) };
    value
}

struct Order {
    name: String,
    sizes: Vec<u16>,
    place: (i8, u64),
    discount: Option<u32>,
}

#[inline(never)]
fn ship(order: &Order, label: &str, weights: &[i32], count: u8) -> i64 {
    black_box((&order.name, &order.sizes, &order.place, &order.discount));
    black_box((label, weights));
    -i64::from(black_box(count))
}

// Two words, but three members: some releases return it through a hidden first parameter.
#[inline(never)]
fn parcel(count: i64) -> (u8, i64, i16) {
    (1, black_box(count), 3)
}

fn main() {
    black_box(parcel(black_box(9)));
    for discount in [Some(15), None] {
        let order = Order { name: "tea".into(), sizes: vec![1, 2], place: (-3, 4), discount };
        let (label, weights) = black_box((&"fragile!"[..7], &[5, -6][..]));
        black_box(ship(black_box(&order), label, weights, black_box(7)));
    }
}
