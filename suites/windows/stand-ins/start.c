/* The static part of Microsoft's C runtime, as far as Rust and the tests' C++ need it. */
typedef void (*Hook)(void);
int main(int, char **);
void exit(int);
void free(void *);

#define IN(name) __attribute__((section(name), used))
IN(".CRT$XCA") const Hook first_constructor = 0;
IN(".CRT$XCZ") const Hook last_constructor = 0;
IN(".CRT$XLA") const Hook first_thread_hook = 0;
IN(".CRT$XLZ") const Hook last_thread_hook = 0;
IN(".tls") char first_local = 0;
IN(".tls$ZZZ") char last_local = 0;

unsigned _tls_index;
const void *const _tls_used[5] = {&first_local, &last_local, &_tls_index, &first_thread_hook + 1};
const void *type_info_table __asm__("??_7type_info@@6B@");

void delete_sized(void *memory) __asm__("??3@YAXPEAX_K@Z");
void delete_sized(void *memory) { free(memory); }
void delete_plain(void *memory) __asm__("??3@YAXPEAX@Z");
void delete_plain(void *memory) { free(memory); }
int atexit(Hook unused) { return 0; }
int fprintf(void *unused, const char *format, ...) { return 0; }

void mainCRTStartup(void) {
    for (const Hook *volatile hook = &first_constructor; hook != &last_constructor; hook++)
        if (*hook) (*hook)();
    exit(main(0, 0));
}
