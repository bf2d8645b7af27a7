/* Runs the self-test of an exported controller on QEMU's Cortex-M4F board, and reports through semihosting. */
#include <stdint.h>

enum { SYS_EXIT_EXTENDED = 0x20, APPLICATION_EXIT = 0x20026 };

int main(void);

static void exit_emulator(int status) {
    const uint32_t parameters[] = {APPLICATION_EXIT, (uint32_t)status};
    register uint32_t operation __asm__("r0") = SYS_EXIT_EXTENDED;
    register const uint32_t *argument __asm__("r1") = parameters;
    __asm__ volatile("bkpt 0xab" : : "r"(operation), "r"(argument) : "memory");
}

void handle_reset(void) {
    *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20; /* CPACR: enable the floating-point unit. */
    __asm__ volatile("dsb; isb");
    exit_emulator(main());
}

static void handle_fault(void) { exit_emulator(255); }

/* The initial stack pointer, and the handlers of reset, NMI and hard fault. */
__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {
    (void (*)(void))0x20010000, handle_reset, handle_fault, handle_fault,
};
