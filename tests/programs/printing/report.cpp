#include <iomanip>
#include <iostream>
#include <stdexcept>
#include <string>

#define HERE std::cout << "@ " << __FILE__ << ' ' << __LINE__ << '\n'

static void load(const std::string &name) {
    HERE; throw std::runtime_error(std::string("species ") + name +
                                   " is missing from the reaction table");
}

int main() {
    double residual = 3e7;
    HERE; std::cout << "residual " << std::setw(12) << std::scientific << residual
                    << " grew for " << 5 << " iterations" << std::endl
                    << "giving up on the multigrid cycle" << std::endl;
    HERE; std::cout << R"(the key "dt\max" needs a value in seconds)" << '\n';
    auto report = [&](int level) {
        HERE; std::cout << "level " << level << " has no boxes left\n";
    };
    report(3);
    try {
        load("CH4");
    } catch (const std::exception &error) {
        std::cout << "Error: " << error.what() << '\n';
    }
}
