// The file's name is the name of the module that these are imported from.
export declare function input(at: usize, size: usize): void;
export declare function output(at: usize, size: usize): void;
export declare function log(level: u32, at: usize, size: usize): void;
export declare function abort(at: usize, size: usize): void;
export declare function http_send(at: usize, size: usize): i32;
export declare function http_wait(handle: i32): i32;
export declare function http_take(handle: i32, at: usize, size: usize): void;
export declare function state_get(name: usize, nameSize: usize, at: usize, size: usize): usize;
export declare function state_put(name: usize, nameSize: usize, at: usize, size: usize, ttl: i64): void;
export declare function state_next(first: bool, at: usize, size: usize): usize;
