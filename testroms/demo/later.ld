/* The resident part and the town's overlay as one plain program, which `twinstep diff` can run as far as main. */
ENTRY(_start)
SECTIONS {
    .text 0x100000 : { *(.text.start) *(.text*) }
    .data ALIGN(128) : { *(.rodata* .data*) _gp = ALIGN(16) + 0x7ff0; *(.sdata*) }
    .bss ALIGN(128) : { _bss_start = .; *(.sbss* .scommon) *(.bss* COMMON) . = ALIGN(128); _bss_end = .; }
    _overlay_base = .;
    _end = .;
    /DISCARD/ : { *(.ctors .init_array .MIPS.abiflags .reginfo .pdr .comment .mdebug* .gcc_compiled* .gnu.attributes .note*) }
}
