// One function for each way in which Rust names one. Each call has a number of its own.

static mut SINK: i64 = 0;

fn keep(n: i64) {
    unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(SINK), n) }
}

mod shop {
    pub struct Cart(pub i64);

    pub trait Priced {
        fn price(&self, n: i64);
    }

    impl Cart {
        #[inline(never)]
        pub fn add(&self, n: i64) {
            super::keep(self.0 + n)
        }
    }

    impl Priced for Cart {
        #[inline(never)]
        fn price(&self, n: i64) {
            super::keep(self.0 * n)
        }
    }

    #[inline(never)]
    pub fn weigh<T>(n: i64) {
        super::keep(n + std::mem::size_of::<T>() as i64)
    }
}

fn main() {
    use shop::Priced;
    let zero = std::env::args().count() as i64 - 1;
    let cart = shop::Cart(zero);
    cart.add(zero + 1);
    cart.price(zero + 2);
    shop::weigh::<u8>(zero + 3);
    shop::weigh::<u64>(zero + 4);
}
