// The file's name is the name of the module that these are imported from.
export declare function clock_time_get(clock: u32, precision: u64, result: usize): u32;
export declare function random_get(at: usize, size: usize): u32;
