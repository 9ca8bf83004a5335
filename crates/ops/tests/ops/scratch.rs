use inkwash_ops::scratch::{BufferPool, Recordings};

#[test]
fn a_pool_matches_sizes_exactly_and_drops_its_oldest_buffers() {
    let mut pool = BufferPool::with_limits(100, 3);
    let mut put = |bytes, name| {
        pool.put(bytes, name);
        String::from_iter(pool.iter())
    };
    assert_eq!([put(10, 'a'), put(10, 'b'), put(20, 'c')], ["a", "ba", "cba"]);
    assert_eq!([put(20, 'd'), put(101, 'e'), put(60, 'f')], ["dcb", "dcb", "fdc"]);
    assert_eq!(put(30, 'g'), "gf");
    assert_eq!((pool.take(59), pool.take(60), pool.take(60)), (None, Some('f'), None));
    assert_eq!(pool.bytes(), 30);
}

#[test]
fn recordings_can_be_dropped_while_their_executables_live() {
    let mut recordings = Recordings::default();
    let [small, large] = [10, 20].map(|bytes| recordings.register(bytes));
    *recordings.slot(small) = Some("launches");
    assert_eq!([*recordings.slot(small), *recordings.slot(large)], [Some("launches"), None]);
    recordings.invalidate();
    assert_eq!((*recordings.slot(small), recordings.scratch_bytes()), (None, Some(20)));
    recordings.unregister(large);
    assert_eq!(recordings.scratch_bytes(), Some(10));
    recordings.unregister(small);
    assert_eq!(recordings.scratch_bytes(), None);
}
