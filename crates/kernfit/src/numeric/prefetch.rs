//! Asking for the next block of rows while this one is worked on, so that waiting for memory and
//! arithmetic overlap. It is only a hint: an address that holds nothing is ignored.

const LINE: usize = 64;

/// Cache lines that are still to be asked for.
#[derive(Clone, Copy)]
pub struct Prefetch {
    next: *const i8,
    lines: usize,
}

impl Prefetch {
    /// As much memory as `block` takes, right after it; nothing if there is no block.
    pub fn after(block: Option<&[f64]>) -> Self {
        let block = block.unwrap_or_default();
        Self { next: block.as_ptr_range().end.cast(), lines: size_of_val(block) / LINE }
    }

    /// Asks for one more line.
    #[inline(always)]
    pub fn step(&mut self) {
        if self.lines > 0 {
            #[cfg(target_arch = "x86_64")]
            if let Some(sse2) = fearless_simd::Level::baseline().as_sse2() {
                request(sse2, self.next);
            }
            (self.next, self.lines) = (self.next.wrapping_add(LINE), self.lines - 1);
        }
    }
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn request(_sse2: Sse2, address: *const i8) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address);
    }
);
