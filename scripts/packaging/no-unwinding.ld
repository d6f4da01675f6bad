/* Drops the unwinding tables that the libraries come with. The unwinder keeps its own: without them,
   it aborts when RUST_BACKTRACE asks it to look. */
SECTIONS { /DISCARD/ : { *(EXCLUDE_FILE(*libgcc_eh.a:*) .eh_frame) } } INSERT AFTER .text;
