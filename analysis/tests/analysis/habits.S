# What compilers and people write at the edges of functions. Nothing calls most of these, so only
# their code shows where they start. The symbols are the right answer.

        .set    noreorder
        .set    noat

        .macro  begin name
        .balign 16
        .type   \name, @function
        .globl  \name
\name:
        .endm

        .macro  end name
        .size   \name, . - \name
        .endm

        .macro  enter
        addiu   $sp, $sp, -32
        sq      $ra, 16($sp)
        .endm

        .macro  leave
        lq      $ra, 16($sp)
        jr      $ra
        addiu   $sp, $sp, 32
        .endm

        .macro  return value
        jr      $ra
        li      $2, \value
        .endm

        .text
        begin   __start
        .irp    callee, first, first2, first3, first4, first5, first6, first7, first8
        jal     \callee
        nop
        .endr
        jal     last
        nop
        j       quit
        nop
        end     __start

        .irp    name, first, first2, first3, first4, first5, first6, first7, first8
        begin   \name
        return  1
        end     \name
        .endr

        begin   quit
        li      $3, 4
        syscall
        jr      $ra
        nop
        end     quit

# It ends in a call that does not return, and a leaf follows at once.
        begin   fatal
        enter
        jal     quit
        nop
        end     fatal

        begin   after_fatal
        return  2
        end     after_fatal

# A thunk, then the function that it jumps to.
        begin   thunk
        j       method
        addiu   $4, $4, -8
        end     thunk

        begin   method
        lw      $2, 0($4)
        jr      $ra
        addiu   $2, $2, 1
        end     method

# The same jump, into the test of a loop.
        begin   count
        j       2f
        move    $2, $0
1:      addiu   $2, $2, 1
        lw      $4, 0($4)
2:      bnez    $4, 1b
        nop
        jr      $ra
        nop
        end     count

# Each case of this switch looks like a function, and the next function's table follows its own.
        begin   choose
        sltiu   $1, $4, 4
        beqz    $1, choose_default
        lui     $3, %hi(choose_table)
        sll     $2, $4, 2
        addiu   $3, $3, %lo(choose_table)
        addu    $2, $2, $3
        lw      $2, 0($2)
choose_jump:
        jr      $2
        nop
choose_default:
        return  0
        .balign 16
choose_one:
        return  1
        .balign 16
choose_two:
        return  2
        end     choose

# The table's address is kept across a call and on the stack, and nothing checks the index.
        begin   interpret
        enter
        lui     $2, %hi(interpret_table)
        addiu   $2, $2, %lo(interpret_table)
        sw      $2, 0($sp)
1:      jal     first
        nop
        lw      $3, 0($sp)
        sll     $2, $2, 2
        addu    $2, $3, $2
        lw      $2, 0($2)
interpret_jump:
        jr      $2
        nop
interpret_again:
        b       1b
        nop
interpret_fail:
        jal     fatal
        nop
interpret_dead:
        addiu   $4, $4, 1
interpret_done:
        leave
        end     interpret

# Its table comes next, and no range check says where the last one ends.
        begin   pick
        lui     $2, %hi(pick_table)
        sll     $4, $4, 2
        addu    $2, $2, $4
        lw      $2, %lo(pick_table)($2)
        jr      $2
        nop
pick_case:
        return  7
        end     pick

# GCC ends a path that dereferences null with a trap.
        begin   traps
        enter
        jal     first
        nop
        sw      $0, 24($0)
        teq     $0, $0
        end     traps

        begin   after_traps
        enter
        leave
        end     after_traps

# An array of functions is no switch.
        begin   dispatch
        lui     $2, %hi(handlers)
        sll     $4, $4, 2
        addu    $2, $2, $4
        lw      $25, %lo(handlers)($2)
        jr      $25
        nop
        end     dispatch

        begin   handler
        return  3
        end     handler

# A landing pad for exceptions, which no branch reaches.
        begin   catches
        enter
        jal     first
        nop
        leave
        .balign 16
        jal     fatal
        move    $4, $2
        end     catches

# Metrowerks and old GCCs keep the epilogue after a loop that never ends.
        begin   task
        enter
1:      jal     first
        nop
        b       1b
        nop
        .balign 16
        leave
        end     task

        begin   spin
1:      b       1b
        nop
        jr      $ra
        nop
        end     spin

# An interrupt handler that keeps to no convention.
        begin   before_careless
        return  4
        end     before_careless

        begin   careless
        lui     $17, %hi(counter)
        lw      $16, %lo(counter)($17)
        addiu   $16, $16, 1
        jr      $ra
careless_store:
        sw      $16, %lo(counter)($17)
        end     careless

# Routines in assembly follow each other with no padding, though their neighbours are aligned.
        begin   get_status
        mfc0    $2, $12
        jr      $ra
        nop
        end     get_status

        .macro  packed name, instruction:vararg
        .type   \name, @function
        .globl  \name
\name:  \instruction
        jr      $ra
        nop
        end     \name
        .endm

        packed  set_status, mtc0 $4, $12
        packed  barrier, sync
        packed  get_vpu_status, cfc2 $2, $29

# Microcode and text among the code.
        .balign 16
microcode:
        .word   0x01e10000, 0x000002ff, 0x8000033c, 0x400002ff, 0x8000033c, 0x000002ff
        .asciz  "A string between two functions"

        begin   after_data
        enter
        jal     first
        nop
        leave
        end     after_data

        begin   last
        return  5
        end     last

        .data
        .balign 16
choose_table:
        .word   choose_two, choose_one, choose_default, choose_one
interpret_table:
        .word   interpret_done, interpret_again, interpret_fail
pick_table:
        .word   pick_case
handlers:
        .word   handler, first
counter:
        .word   0, 0x3f800000, patch

# Code that the program copies into the kernel is not its own.
        .balign 16
patch:
        enter
        lui     $2, 0x8007
        .word   0x0c01d000
        lw      $4, 0x5000($2)
        leave
        return  6

# Nor is an IOP module's.
        .balign 16
        .byte   0x7f, 'E', 'L', 'F', 1, 1, 1, 0
        .word   0, 0, 0, 0, 0, 0x34, 0, 0, 0, 1, 0
        .word   1, 0x54, 0, 0, 0x20, 0x20, 7, 16
        enter
        jal     first
        nop
        leave
        nop

# Metrowerks puts the code that constructs globals after the data.
        .word   0x3f800000
        begin   static_constructor
        lui     $1, %hi(counter)
        jr      $ra
        sw      $0, %lo(counter)($1)
        end     static_constructor
        .word   static_constructor
