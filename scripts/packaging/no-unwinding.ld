/* A panic aborts, so nothing reads the unwinding tables that the libraries bring. */
SECTIONS {
  /DISCARD/ : { *(.eh_frame) *(.gcc_except_table*) }
}
INSERT AFTER .text;
