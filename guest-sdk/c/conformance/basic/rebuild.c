#include "rebuild.h"

void rebuild(const char *name, shamal_value value) {
    shamal_value key, item;
    int8_t type = 0;
    switch (shamal_kind_of(value)) {
    case SHAMAL_NIL: shamal_put_nil(name); break;
    case SHAMAL_BOOL: shamal_put_bool(name, shamal_as_bool(value)); break;
    case SHAMAL_INT: shamal_put_int(name, shamal_as_int(value)); break;
    case SHAMAL_UINT: shamal_put_uint(name, shamal_as_uint(value)); break;
    case SHAMAL_FLOAT: shamal_put_float(name, shamal_as_float(value)); break;
    case SHAMAL_STRING: shamal_put_string(name, shamal_as_string(value)); break;
    case SHAMAL_BYTES: shamal_put_bytes(name, shamal_as_bytes(value)); break;
    case SHAMAL_EXT: {
        shamal_str bytes = shamal_as_ext(value, &type);
        shamal_put_ext(name, type, bytes);
        break;
    }
    case SHAMAL_ARRAY:
        shamal_begin_array(name);
        for (shamal_iter items = shamal_elements(value); shamal_next_element(&items, &item);) rebuild(NULL, item);
        shamal_end();
        break;
    case SHAMAL_MAP:
        shamal_begin_map(name);
        for (shamal_iter entries = shamal_entries(value); shamal_next_entry(&entries, &key, &item);) {
            rebuild(NULL, key);
            rebuild(NULL, item);
        }
        shamal_end();
        break;
    }
}
