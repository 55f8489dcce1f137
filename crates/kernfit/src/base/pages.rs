//! Large buffers on large pages.
//!
//! Faulting in 4 kB pages one at a time takes longer than most passes over them. Linux gives 2 MB pages
//! to memory that asks, as NumPy's arrays do.

/// `length` zeros, whose memory is untouched until it is used.
pub fn zeros<T: Copy + Default>(length: usize) -> Vec<T> {
    on_large_pages(vec![T::default(); length])
}

/// An empty vector with room for `length` items.
pub fn with_room<T>(length: usize) -> Vec<T> {
    on_large_pages(Vec::with_capacity(length))
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "there is no safe interface to madvise")]
fn on_large_pages<T>(mut buffer: Vec<T>) -> Vec<T> {
    const LARGE_PAGE: usize = 2 << 20;
    let (start, bytes) = (buffer.as_mut_ptr().cast::<u8>(), buffer.capacity() * size_of::<T>());
    let skipped = start.align_offset(LARGE_PAGE);
    let whole_pages = bytes.saturating_sub(skipped) / LARGE_PAGE * LARGE_PAGE;
    if whole_pages > 0 {
        // SAFETY: the range lies within the buffer, and this advice changes neither its contents nor
        // its validity. If it is refused, the buffer simply stays on small pages.
        unsafe {
            libc::madvise(start.wrapping_add(skipped).cast(), whole_pages, libc::MADV_HUGEPAGE)
        };
    }
    buffer
}

#[cfg(not(target_os = "linux"))]
fn on_large_pages<T>(buffer: Vec<T>) -> Vec<T> {
    buffer
}
